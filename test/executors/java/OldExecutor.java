import com.xxl.job.core.biz.model.ReturnT;
import com.xxl.job.core.executor.XxlJobExecutor;
import com.xxl.job.core.handler.IJobHandler;

/** An executor of 2.2, whose handlers return their results. */
public class OldExecutor {
  public static void main(String[] args) throws Exception {
    XxlJobExecutor.registJobHandler("answer", new IJobHandler() {
      @Override
      public ReturnT<String> execute(String code) {
        return new ReturnT<String>(Integer.parseInt(code), "answered " + code);
      }
    });
    XxlJobExecutor executor = new XxlJobExecutor();
    executor.setAdminAddresses(args[0]);
    executor.setAppname(args[1]);
    executor.setAccessToken(System.getenv("XXL_JOB_TOKEN"));
    executor.setIp("127.0.0.1");
    executor.setPort(Integer.parseInt(args[2]));
    executor.setLogPath(args[3]);
    executor.start();
    System.in.readAllBytes();
    System.exit(0);
  }
}
