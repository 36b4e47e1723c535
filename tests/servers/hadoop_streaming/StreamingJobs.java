import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.mapred.LocalClientProtocolProvider;
import org.apache.hadoop.mapred.LocalJobRunner;
import org.apache.hadoop.mapreduce.protocol.ClientProtocol;
import org.apache.hadoop.streaming.StreamJob;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs Streaming jobs in Hadoop's in-process runner. Each argument is a file of one job's arguments, parted by
 * zero bytes. Prints "started", then for each job its exit code and its seconds.
 */
public final class StreamingJobs {
  /**
   * Hadoop's own provider overwrites mapreduce.job.maps with 1. This one leaves it, so that input is cut as on a
   * cluster. It is used if META-INF beside this file comes first on the class path.
   */
  public static final class Runner extends LocalClientProtocolProvider {
    @Override
    public ClientProtocol create(Configuration configuration) throws IOException {
      return new LocalJobRunner(configuration);
    }
  }

  public static void main(String[] files) throws Exception {
    System.out.println("started");
    for (String file : files) {
      // A cached file system would keep the block size of the first job.
      FileSystem.closeAll();
      Configuration configuration = new Configuration();
      // By default a client takes up to five seconds to notice that its job has ended.
      configuration.setInt("mapreduce.client.completion.pollinterval", 10);
      configuration.setInt("mapreduce.client.progressmonitor.pollinterval", 10);
      configuration.set("hadoop.tmp.dir", System.getProperty("java.io.tmpdir"));
      configuration.set("mapreduce.jobtracker.staging.root.dir", System.getProperty("java.io.tmpdir"));
      long started = System.nanoTime();
      int code = ToolRunner.run(configuration, new StreamJob(), Files.readString(Path.of(file)).split("\0", -1));
      System.out.println("ended " + code + " " + (System.nanoTime() - started) / 1e9);
    }
    System.exit(0);
  }
}
