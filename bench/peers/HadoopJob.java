import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** A job as Hadoop's in-process runner runs it on all cores: HadoopJob JOB OUTPUT INPUT... */
public final class HadoopJob {
  /** Knows that keys start evenly from # to ~, which saves Hadoop the sampling that the others do. */
  public static final class KeyRanges extends Partitioner<Text, Text> {
    @Override
    public int getPartition(Text key, Text rest, int count) {
      return count * (key.charAt(0) - '#') / ('~' - '#' + 1);
    }
  }

  /** Ends each row with a byte that is 0 for the first input and 1 for the second. */
  public static final class MarkSide extends Mapper<Text, Text, Text, Text> {
    private final byte[] side = new byte[1];

    @Override
    protected void setup(Context task) {
      Path folder = ((FileSplit) task.getInputSplit()).getPath().getParent();
      side[0] = (byte) (folder.equals(FileInputFormat.getInputPaths(task)[0]) ? 0 : 1);
    }

    @Override
    protected void map(Text id, Text row, Context task) throws IOException, InterruptedException {
      row.append(side, 0, 1);
      task.write(id, row);
    }
  }

  public static final class CrossSides extends Reducer<Text, Text, Text, String> {
    @Override
    protected void reduce(Text id, Iterable<Text> rows, Context task) throws IOException, InterruptedException {
      var first = new ArrayList<String>();
      var second = new ArrayList<String>();
      for (Text row : rows) {
        int end = row.getLength() - 1;
        var side = row.getBytes()[end] == 0 ? first : second;
        side.add(new String(row.getBytes(), 0, end, StandardCharsets.UTF_8));
      }
      for (String left : first) {
        for (String right : second) {
          task.write(id, left + '\t' + right);
        }
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    Job job = Job.getInstance();
    int cores = Runtime.getRuntime().availableProcessors();
    var settings = job.getConfiguration();
    settings.set("hadoop.tmp.dir", System.getProperty("java.io.tmpdir"));
    settings.set("mapreduce.jobtracker.staging.root.dir", "${hadoop.tmp.dir}/staging");
    settings.setInt("io.file.buffer.size", 1 << 17);
    settings.setInt(Job.COMPLETION_POLL_INTERVAL_KEY, 50);
    settings.setInt(Job.IO_SORT_MB, 400);
    for (String kind : new String[] {"map", "reduce"}) {
      settings.setInt("mapreduce.local." + kind + ".tasks.maximum", cores);
    }
    job.setNumReduceTasks(cores);
    FileInputFormat.setMinInputSplitSize(job, 1 << 27);
    FileOutputFormat.setOutputPath(job, new Path(arguments[1]));
    for (int i = 2; i < arguments.length; i++) {
      FileInputFormat.addInputPath(job, new Path(arguments[i]));
    }

    job.setMapOutputKeyClass(Text.class);
    if (arguments[0].equals("wordcount")) {
      job.setMapperClass(TokenCounterMapper.class);
      job.setMapOutputValueClass(IntWritable.class);
      job.setCombinerClass(IntSumReducer.class);
      job.setReducerClass(IntSumReducer.class);
    } else {
      job.setInputFormatClass(KeyValueTextInputFormat.class);
      job.setMapOutputValueClass(Text.class);
      if (arguments[0].equals("sort")) {
        job.setPartitionerClass(KeyRanges.class);
      } else {
        job.setMapperClass(MarkSide.class);
        job.setReducerClass(CrossSides.class);
      }
    }

    System.out.println("started");
    long started = System.nanoTime();
    boolean succeeded = job.waitForCompletion(false);
    System.out.println((System.nanoTime() - started) * 1e-9);
    System.exit(succeeded ? 0 : 1);
  }
}
