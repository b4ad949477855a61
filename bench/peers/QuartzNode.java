import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.DriverManager;
import java.time.Instant;
import java.util.*;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.quartz.*;
import org.quartz.impl.StdSchedulerFactory;

/** One node of a Quartz cluster. Answers each line of tab-separated words with a JSON array of numbers. */
public class QuartzNode {
  static final Queue<double[]> STARTS = new ConcurrentLinkedQueue<>();
  static Scheduler scheduler;

  public static class RecordStart implements Job {
    @Override
    public void execute(JobExecutionContext run) {
      Instant started = Instant.now();
      STARTS.add(new double[] {
        Integer.parseInt(run.getJobDetail().getKey().getName()),
        run.getScheduledFireTime().getTime(),
        started.getEpochSecond() * 1e3 + started.getNano() / 1e6
      });
    }
  }

  static void createTables() throws Exception {
    try (var database = DriverManager.getConnection(System.getProperty("org.quartz.dataSource.db.URL"));
        var script = Job.class.getResourceAsStream("/org/quartz/impl/jdbcjobstore/tables_postgres.sql")) {
      database.setAutoCommit(false);
      database.createStatement().execute(new String(script.readAllBytes()));
      database.commit();
    }
  }

  /** Takes a start time and then pairs of task and cron expression, and stores them in one transaction. */
  static void add(String[] words) throws SchedulerException {
    var startAt = new Date(Long.parseLong(words[1]));
    var jobs = new LinkedHashMap<JobDetail, Set<? extends Trigger>>();
    for (int i = 2; i < words.length; i += 2) {
      var schedule = CronScheduleBuilder.cronSchedule(words[i + 1]);
      var trigger = TriggerBuilder.newTrigger().withIdentity(words[i]).withSchedule(schedule).startAt(startAt).build();
      jobs.put(JobBuilder.newJob(RecordStart.class).withIdentity(words[i]).build(), Set.of(trigger));
    }
    scheduler.scheduleJobs(jobs, false);
  }

  static List<Double> answer(String[] words) throws Exception {
    var numbers = new ArrayList<Double>();
    switch (words[0]) {
      case "createTables" -> createTables();
      case "open" -> scheduler = new StdSchedulerFactory(System.getProperties()).getScheduler();
      case "add" -> add(words);
      case "start" -> scheduler.start();
      case "drain" -> {
        while (!STARTS.isEmpty()) Arrays.stream(STARTS.remove()).forEach(numbers::add);
      }
      default -> throw new IllegalArgumentException(words[0]);
    }
    return numbers;
  }

  public static void main(String[] args) {
    // Quartz loads job classes by name, and a program run from source has a class loader of its own.
    Thread.currentThread().setContextClassLoader(QuartzNode.class.getClassLoader());
    try (var input = new BufferedReader(new InputStreamReader(System.in))) {
      for (String line; (line = input.readLine()) != null; ) System.out.println(answer(line.split("\t")));
    } catch (Exception error) {
      error.printStackTrace();
    }
    System.exit(0);
  }
}
