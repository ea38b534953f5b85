package shapecache;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a fresh daemon with a small pool, and a strict client. */
abstract class DaemonFixture {
  TestDaemon daemon;
  Client client;

  @BeforeEach
  void startDaemon(@TempDir Path dir) throws IOException {
    daemon = new TestDaemon(dir, "4MiB");
    client = daemon.connect();
  }

  @AfterEach
  void stopDaemon() {
    daemon.close();
    client.close();
  }
}
