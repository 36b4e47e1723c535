import java.util.Collections;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** A job as Spark runs it on all cores: SparkJob rdd|sql JOB OUTPUT INPUT... */
public final class SparkJob {
  private static final int PARTITIONS = Runtime.getRuntime().availableProcessors() * 4;
  private static final int EMPTY_TASKS = 50_000;

  private static JavaPairRDD<String, String> keyed(JavaSparkContext context, String path) {
    return context.textFile(path).map(line -> line.split("\t", 2)).mapToPair(f -> Tuple2.apply(f[0], f[1]));
  }

  private static void withRdds(JavaSparkContext context, String job, String output, List<String> inputs) {
    if (job.equals("tasks")) {
      context.parallelize(Collections.nCopies(EMPTY_TASKS, 0), EMPTY_TASKS).count();
      return;
    }
    JavaPairRDD<String, ?> result;
    if (job.equals("wordcount")) {
      JavaRDD<String> words = context.textFile(inputs.get(0)).flatMap(l -> List.of(l.split(" ")).iterator());
      result = words.mapToPair(word -> Tuple2.apply(word, 1L)).reduceByKey((a, b) -> a + b, PARTITIONS);
    } else if (job.equals("pagerank")) {
      result = SparkPageRank.ranks(keyed(context, inputs.get(0)), PARTITIONS);
    } else if (job.equals("sort")) {
      result = keyed(context, inputs.get(0)).sortByKey(true, PARTITIONS);
    } else {
      result = keyed(context, inputs.get(0))
          .join(keyed(context, inputs.get(1)), PARTITIONS)
          .mapValues(sides -> sides._1() + '\t' + sides._2());
    }
    result.map(pair -> pair._1() + '\t' + pair._2()).saveAsTextFile(output);
  }

  private static void withSql(SparkSession session, String job, String output, List<String> inputs) {
    String query;
    if (job.equals("join")) {
      String[][] tables = {{"users", "id STRING, name STRING"}, {"orders", "id STRING, n STRING, pad STRING"}};
      for (int i = 0; i < tables.length; i++) {
        session.read().schema(tables[i][1]).option("delimiter", "\t").csv(inputs.get(i))
            .createOrReplaceTempView(tables[i][0]);
      }
      query = "SELECT concat_ws('\t', id, name, n, pad) FROM users JOIN orders USING (id)";
    } else {
      session.read().text(inputs.get(0)).createOrReplaceTempView("lines");
      query = job.equals("sort")
          ? "SELECT value FROM lines ORDER BY value"
          : "SELECT concat_ws('\t', word, count(*))"
              + " FROM (SELECT explode(split(value, ' ')) word FROM lines) GROUP BY word";
    }
    session.sql(query).write().text(output);
  }

  public static void main(String[] arguments) {
    SparkConf settings = new SparkConf()
        .setMaster("local[*]")
        .set("spark.driver.bindAddress", "127.0.0.1")
        .set("spark.driver.host", "127.0.0.1")
        .set("spark.hadoop.fs.local.block.size", "134217728")
        .set("spark.log.level", "WARN")
        .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
        .set("spark.sql.shuffle.partitions", Integer.toString(PARTITIONS))
        .set("spark.ui.enabled", "false");
    SparkSession session = SparkSession.builder().config(settings).getOrCreate();
    List<String> inputs = List.of(arguments).subList(3, arguments.length);
    System.out.println("started");
    long started = System.nanoTime();
    if (arguments[0].equals("sql")) {
      withSql(session, arguments[1], arguments[2], inputs);
    } else {
      withRdds(JavaSparkContext.fromSparkContext(session.sparkContext()), arguments[1], arguments[2], inputs);
    }
    System.out.println((System.nanoTime() - started) * 1e-9);
    session.stop();
  }
}
