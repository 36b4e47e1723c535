import java.io.BufferedReader;
import java.io.File;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.tools.ECAdmin;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * A real HDFS on loopback: TestHdfs [KEY=VALUE]...
 *
 * <p>It is the name service hdfs://test, with two NameNodes, node1 and node2 in /rack1, and node3
 * and node4 in /rack2. It prints the folder to use as HADOOP_CONF_DIR, then answers each line of
 * tab-separated words with "ok" or what went wrong. At the end of its input it deletes its data.
 */
public final class TestHdfs {
  private static final String[] HOSTS = {"node1", "node2", "node3", "node4"};
  private static final String[] RACKS = {"/rack1", "/rack1", "/rack2", "/rack2"};

  private final MiniDFSCluster cluster;
  private final Configuration client = new Configuration(false);
  private final List<MiniDFSCluster.DataNodeProperties> stopped = new ArrayList<>();
  private int active = 0;

  private TestHdfs(File folder, String[] settings) throws Exception {
    var server = new HdfsConfiguration();
    server.set("hadoop.tmp.dir", folder.getPath());
    // On one busy machine, load says nothing about where a block should go.
    server.setBoolean("dfs.namenode.redundancy.considerLoad", false);
    server.setInt("dfs.namenode.safemode.extension", 0);
    for (String setting : settings) {
      String[] pair = setting.split("=", 2);
      server.set(pair[0], pair[1]);
    }
    var nameNodes = new MiniDFSNNTopology.NSConf("test")
        .addNN(new MiniDFSNNTopology.NNConf("nn0"))
        .addNN(new MiniDFSNNTopology.NNConf("nn1"));
    cluster = new MiniDFSCluster.Builder(server, new File(folder, "data"))
        .nnTopology(new MiniDFSNNTopology().addNameservice(nameNodes))
        .numDataNodes(HOSTS.length).hosts(HOSTS).racks(RACKS).storagesPerDatanode(1)
        .skipFsyncForTesting(false)
        .build();
    cluster.transitionToActive(active);
    cluster.waitActive();

    client.set("fs.defaultFS", "hdfs://test");
    client.set("dfs.nameservices", "test");
    client.set("dfs.ha.namenodes.test", "nn0, nn1");
    client.set("dfs.client.failover.proxy.provider.test",
        "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider");
    for (int i = 0; i < 2; i++) {
      client.set("dfs.namenode.rpc-address.test.nn" + i, "127.0.0.1:" + cluster.getNameNodePort(i));
    }
    try (var file = new FileOutputStream(new File(folder, "core-site.xml"))) {
      client.writeXml(file);
    }
  }

  private void obey(String[] words) throws Exception {
    switch (words[0]) {
      // The NameNode goes on offering it for ten minutes, as after a crash.
      case "kill-datanode" -> {
        var hosts = cluster.getDataNodes().stream().map(node -> node.getDatanodeId().getHostName()).toList();
        stopped.add(cluster.stopDataNode(hosts.indexOf(words[1])));
      }
      case "restart-datanodes" -> {
        for (var node : stopped) {
          cluster.restartDataNode(node, true);
        }
        stopped.clear();
        cluster.waitActive();
        cluster.triggerBlockReports();
      }
      // Kills the active NameNode, promotes the other, and brings the first back as the standby.
      case "fail-over" -> {
        cluster.shutdownNameNode(active);
        cluster.transitionToActive(1 - active);
        cluster.restartNameNode(active, false);
        active = 1 - active;
      }
      case "fs" -> run(new FsShell(), words);
      case "ec" -> run(new ECAdmin(client), words);
      default -> throw new IllegalArgumentException("no command " + words[0]);
    }
  }

  /**
   * Runs one of Hadoop's own tools. The first word after its name is a folder, which gets the files
   * stdout, stderr and status.
   */
  private void run(Tool tool, String[] words) throws Exception {
    var settings = new HdfsConfiguration();
    settings.addResource(client);
    PrintStream log = System.err;
    try (var out = new PrintStream(words[1] + "/stdout"); var err = new PrintStream(words[1] + "/stderr")) {
      System.setOut(out);
      System.setErr(err);
      int status = ToolRunner.run(settings, tool, Arrays.copyOfRange(words, 2, words.length));
      Files.writeString(new File(words[1], "status").toPath(), String.valueOf(status & 0xff));
    } finally {
      System.setOut(log);
      System.setErr(log);
    }
  }

  public static void main(String[] settings) throws Exception {
    PrintStream answers = System.out;
    System.setOut(System.err);
    File folder = Files.createTempDirectory("mrs-hdfs-").toFile();
    try {
      var hdfs = new TestHdfs(folder, settings);
      answers.println(folder);
      var commands = new BufferedReader(new InputStreamReader(System.in));
      for (String line; (line = commands.readLine()) != null; ) {
        try {
          hdfs.obey(line.split("\t"));
          answers.println("ok");
        } catch (Exception error) {
          answers.println(error.toString().replace('\n', ' '));
        }
      }
    } catch (Throwable error) {
      error.printStackTrace();
    } finally {
      FileUtil.fullyDelete(folder);
      Runtime.getRuntime().halt(0);
    }
  }
}
