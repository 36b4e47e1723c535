import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.compress.*;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * Hadoop's own readers and writers.
 *
 * <p>{@code write FILE...} makes each file from its name: {@code KEY-VALUE_TYPE_CODEC} is a SequenceFile, and
 * a name with a codec's suffix is text. {@code read FILE...} reads such files. Both leave the content as text
 * in FILE.txt.
 */
public class HadoopFiles {
  static final Configuration CONF = new Configuration();
  static final CompressionCodecFactory CODECS = new CompressionCodecFactory(CONF);

  public static void main(String[] args) throws Exception {
    CONF.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
    CONF.setInt("io.seqfile.compress.blocksize", 50_000);
    for (String name : Arrays.asList(args).subList(1, args.length)) {
      Path path = new Path(name);
      CompressionCodec codec = CODECS.getCodec(path);
      String text;
      if (args[0].equals("write")) {
        text = codec == null ? writeSequence(path) : writeText(name, codec);
      } else if (codec == null) {
        text = readSequence(path);
      } else {
        try (InputStream in = codec.createInputStream(new FileInputStream(name))) {
          text = new String(in.readAllBytes(), StandardCharsets.UTF_8);
        }
      }
      Files.writeString(new File(name + ".txt").toPath(), text);
    }
  }

  static String writeText(String name, CompressionCodec codec) throws Exception {
    Random random = new Random(1);
    StringBuilder text = new StringBuilder();
    while (text.length() < 700_000) {
      text.append(random.nextLong()).append('\n');
    }
    byte[] bytes = text.toString().getBytes(StandardCharsets.UTF_8);
    try (OutputStream out = codec.createOutputStream(new FileOutputStream(name))) {
      // One large write makes a block of several chunks.
      out.write(bytes, 0, 100);
      out.write(bytes, 100, bytes.length - 100);
    }
    return text.toString();
  }

  static String writeSequence(Path path) throws Exception {
    String[] words = path.getName().split("[-_]");
    Random random = new Random(1);
    StringBuilder text = new StringBuilder();
    SequenceFile.Metadata metadata = new SequenceFile.Metadata();
    metadata.set(new Text("made by"), new Text("Hadoop"));
    try (SequenceFile.Writer writer = SequenceFile.createWriter(
        CONF,
        SequenceFile.Writer.file(path),
        SequenceFile.Writer.keyClass(sample(words[0], random).getClass()),
        SequenceFile.Writer.valueClass(sample(words[1], random).getClass()),
        SequenceFile.Writer.metadata(metadata),
        SequenceFile.Writer.compression(
            SequenceFile.CompressionType.valueOf(words[2]), CODECS.getCodecByName(words[3])))) {
      for (int record = 0; record < 400; record++) {
        Writable key = sample(words[0], random);
        Writable value = sample(words[1], random);
        writer.append(key, value);
        text.append(key).append('\t').append(value).append('\n');
      }
    }
    return text.toString();
  }

  static String readSequence(Path path) throws Exception {
    StringBuilder text = new StringBuilder();
    // Each record must also be found by a reader that starts in the middle.
    long middle = new File(path.toString()).length() / 2;
    for (long[] range : new long[][] {{0, middle}, {middle, Long.MAX_VALUE}}) {
      try (SequenceFile.Reader reader = new SequenceFile.Reader(CONF, SequenceFile.Reader.file(path))) {
        Writable key = (Writable) ReflectionUtils.newInstance(reader.getKeyClass(), CONF);
        Writable value = (Writable) ReflectionUtils.newInstance(reader.getValueClass(), CONF);
        if (range[0] > 0) {
          reader.sync(range[0]);
        }
        for (long at = reader.getPosition(); reader.next(key, value); at = reader.getPosition()) {
          if (at >= range[1] && reader.syncSeen()) {
            break;
          }
          text.append(key).append('\t').append(value).append('\n');
        }
      }
    }
    return text.toString();
  }

  static Writable sample(String kind, Random random) {
    long number = random.nextLong() >> random.nextInt(64);
    byte[] bytes = new byte[random.nextInt(9)];
    random.nextBytes(bytes);
    return switch (kind) {
      case "Text" -> new Text(("\u00e9" + number).repeat(random.nextInt(90)));
      case "Bytes" -> new BytesWritable(bytes);
      case "Null" -> NullWritable.get();
      case "Boolean" -> new BooleanWritable(number < 0);
      case "Byte" -> new ByteWritable((byte) number);
      case "Short" -> new ShortWritable((short) number);
      case "Int" -> new IntWritable((int) number);
      case "Long" -> new LongWritable(number);
      case "VInt" -> new VIntWritable((int) number);
      case "VLong" -> new VLongWritable(number);
      case "Float" -> new FloatWritable((short) number / 8f);
      case "Double" -> new DoubleWritable((int) number / 1e4);
      default -> throw new IllegalArgumentException(kind);
    };
  }
}
