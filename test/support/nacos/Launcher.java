import java.io.OutputStream;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.util.Arrays;

/** Runs the main class named by the first argument, on loopback only and for no longer than its parent lives. */
public class Launcher {
  public static void main(String[] args) throws Exception {
    makeWildcardLoopback();
    Thread watcher = new Thread(Launcher::haltWithParent);
    watcher.setDaemon(true);
    watcher.start();
    Object rest = Arrays.copyOfRange(args, 1, args.length);
    Class.forName(args[0]).getMethod("main", String[].class).invoke(null, rest);
  }

  /** Nacos binds Raft, and before 3.0.3 gRPC, to the wildcard address, and has no setting for that. */
  private static void makeWildcardLoopback() throws Exception {
    Field impl = InetAddress.class.getDeclaredField("impl");
    impl.setAccessible(true);
    Field wildcard = impl.get(null).getClass().getDeclaredField("anyLocalAddress");
    wildcard.setAccessible(true);
    wildcard.set(impl.get(null), InetAddress.getLoopbackAddress());
  }

  private static void haltWithParent() {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (java.io.IOException error) {
      error.printStackTrace();
    }
    Runtime.getRuntime().halt(0);
  }
}
