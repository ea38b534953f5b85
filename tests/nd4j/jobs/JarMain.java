package jobs;

/** The entry point of job.jar, which the tests of installed systems run with no argument. */
public final class JarMain {
  private JarMain() {}

  public static void main(String[] unused) throws InterruptedException {
    Main.main(new String[] {"score:20"});
  }
}
