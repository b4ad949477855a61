import com.xxl.job.core.context.XxlJobHelper;
import com.xxl.job.core.executor.impl.XxlJobSimpleExecutor;
import com.xxl.job.core.handler.annotation.XxlJob;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** An ordinary XXL-JOB executor, 2.3 or later. It stops in good order when its input ends. */
public class Executor {
  public static void main(String[] args) throws Exception {
    XxlJobSimpleExecutor executor = new XxlJobSimpleExecutor();
    executor.setAdminAddresses(args[0]);
    executor.setAppname(args[1]);
    executor.setAccessToken(System.getenv("XXL_JOB_TOKEN"));
    executor.setIp("127.0.0.1");
    executor.setPort(Integer.parseInt(args[2]));
    executor.setLogPath(args[3]);
    executor.setXxlJobBeanList(new ArrayList<Object>(List.of(new Executor())));
    executor.start();
    System.in.readAllBytes();
    executor.destroy();
    System.exit(0);
  }

  @XxlJob("echo")
  public void echo() {
    XxlJobHelper.log("first line");
    XxlJobHelper.log("got {}", XxlJobHelper.getJobParam());
    XxlJobHelper.handleSuccess(
        XxlJobHelper.getJobParam() + " " + XxlJobHelper.getShardIndex() + "/" + XxlJobHelper.getShardTotal());
  }

  @XxlJob("fail")
  public void fail() {
    throw new IllegalStateException("out of paper");
  }

  /** Runs until the file that the parameter names exists. */
  @XxlJob("hold")
  public void hold() throws InterruptedException {
    Path file = Path.of(XxlJobHelper.getJobParam());
    XxlJobHelper.log("holding");
    System.out.println("began " + file);
    try {
      while (!Files.exists(file)) Thread.sleep(20);
      XxlJobHelper.handleSuccess("let go");
    } finally {
      System.out.println("ended " + file);
    }
  }

  /** For the benchmark: reports when it started, in epoch microseconds. */
  @XxlJob("stamp")
  public void stamp() {
    Instant now = Instant.now();
    XxlJobHelper.handleSuccess(String.valueOf(now.getEpochSecond() * 1_000_000 + now.getNano() / 1000));
  }
}
