// Reaching the daemon, and failing to.
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "tests/integration/cli/cli.h"

namespace shapecache::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kTrace = SHAPECACHE_SOURCE_DIR "/tests/data/traces/resnet50.keys.jsonl.gz";

TEST(CliAccess, EveryCommandExitsWith3WithoutADaemon) {
  TestDaemon daemon;
  daemon.Kill();  // Its sockets stay behind.
  for (const Arguments& command : std::vector<Arguments>{{"get", "2"},
                                                         {"exists", "2"},
                                                         {"reshape", "2", "2"},
                                                         {"stats"},
                                                         {"stats", "--watch"},
                                                         {"dump"},
                                                         {"clients"},
                                                         {"clear"},
                                                         {"resize", "1MiB"},
                                                         {"clients", "--watch"},
                                                         {"import"},
                                                         {"export"},
                                                         {"replay", kTrace},
                                                         {"health"}}) {
    const CliRun run = Cli(daemon, command);
    EXPECT_THAT(run, Fails(3, "no daemon is listening at " + daemon.runtime_dir())) << command[0];
    EXPECT_EQ(run.out, "");
  }
}

TEST(CliAccess, TheFlagWinsOverTheVariable) {
  const TestDaemon daemon;
  const TempDir empty;
  const std::string variable = "SHAPECACHE_RUNTIME_DIR=" + daemon.runtime_dir();
  EXPECT_THAT(Cli({"health", "--timeout=60"}, {variable}), Prints(StartsWith("serving")));
  EXPECT_THAT(Cli({"health", "--runtime-dir", empty.path()}, {variable}), Fails(3, empty.path()));
}

TEST(CliAccess, APermissionProblemIsNamed) {
  const TestDaemon daemon;
  ASSERT_EQ(chmod((daemon.runtime_dir() + "/grpc.sock").c_str(), 0), 0);
  // Root obeys a file's mode once it has given up this capability.
  const char* script = geteuid() == 0 ? R"(setpriv --bounding-set=-dac_override "$@")" : R"("$@")";
  const CliRun run = InShell(script, CliCommand(daemon, {"stats"}));
  EXPECT_THAT(run, Fails(3, "permission denied"));
  EXPECT_THAT(run.err, HasSubstr("mode 0000"));
}

TEST(CliAccess, AHungDaemonMeetsTheDeadline) {
  TestDaemon daemon;
  daemon.process().Pause();
  for (const char* command : {"health", "stats"}) {
    EXPECT_THAT(Cli({command, "--runtime-dir", daemon.runtime_dir(), "--timeout", "0.2"}),
                Fails(3, "did not answer within 0.2 s"));
  }
}

TEST(CliAccess, HealthCanWaitForTheDaemon) {
  TestDaemon daemon;
  daemon.Stop();
  EXPECT_THAT(Cli(daemon, {"health", "--wait", "0.1"}), Fails(3, "no daemon"));
  Process health = Process::Spawn(CliCommand(daemon, {"health", "--wait", "60"}), "/dev/null");
  daemon.Start();
  EXPECT_EQ(health.Wait(), 0);
  EXPECT_EQ(Cli(daemon, {"health", "--json"}).Json("/serving"), "true");
}

TEST(CliAccess, TargetUsesTcpAndNoProxy) {
  const TestDaemon daemon({.flags = {"--grpc-listen=127.0.0.1:0"}});
  // A second daemon is no HTTP proxy, so a request that went there would fail.
  const TestDaemon decoy({.flags = {"--grpc-listen=127.0.0.1:0"}});
  const std::string proxy = "_proxy=http://" + TcpAddress(decoy);
  const std::string target = "--target=" + TcpAddress(daemon);

  EXPECT_THAT(Cli({"get", "2x3", target, "--timeout=60"},
                  {"http" + proxy, "grpc" + proxy, "no_proxy=", "no_grpc_proxy="}),
              Prints(HasSubstr("float32[2, 3]")));

  EXPECT_EQ(daemon.Connect().Stats().shapes.entries, 1);
  EXPECT_THAT(Cli({"clear", target, "--timeout=60"}), Fails(3, "--allow-clear-by-anyone"));
  EXPECT_THAT(Cli({"replay", kTrace, target}), Fails(2, "--target"));
}

TEST(CliAccess, TargetSpeaksTlsWithAClientCertificate) {
  const TempDir dir;
  const std::string cert = dir.path() + "/cert.pem";
  const std::string key = dir.path() + "/key.pem";
  const Finished made =
      RunProgram({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                  "-nodes", "-subj", "/CN=pool.test", "-addext", "subjectAltName=DNS:pool.test",
                  "-keyout", key, "-out", cert});
  ASSERT_EQ(made.status, 0) << made.err;
  const TestDaemon daemon({.flags = {"--grpc-listen=127.0.0.1:0", "--tls-cert=" + cert,
                                     "--tls-key=" + key, "--tls-client-ca=" + cert}});
  const auto health = [&](Arguments tls) {
    tls.insert(tls.begin(), {"health", "--timeout=60", "--target", TcpAddress(daemon)});
    return Cli(tls);
  };
  const std::string name = "--tls-server-name=pool.test";

  EXPECT_THAT(health({"--tls-ca", cert, "--tls-cert", cert, "--tls-key", key, name}),
              Prints(StartsWith("serving")));
  EXPECT_THAT(health({"--tls-ca", cert, "--tls-cert", cert, "--tls-key", key}),
              Fails(3, "peer certificate"));
  EXPECT_THAT(health({"--tls-ca", cert, name}), Fails(3, "unavailable"));
  EXPECT_THAT(SortedLines(health({"--tls-ca", cert, name}).err),
              testing::Each(testing::StartsWith("shapecache: ")))
      << "gRPC's own messages are in our form too";
  EXPECT_THAT(health({}), Fails(3, "TLS options"));
  EXPECT_THAT(health({"--tls-ca", dir.path() + "/absent"}), Fails(2, "absent"));
  // The name is wrong, so this connects again and again, with a key that can be read only once.
  const Arguments waiting = {
      key,        ProgramPath("shapecache"), "health",   "--wait=0.5", "--timeout=60",
      "--target", TcpAddress(daemon),        "--tls-ca", cert,         "--tls-cert",
      cert};
  EXPECT_THAT(InShell(R"("${@:2}" --tls-key <(cat "$1"))", waiting), Fails(3, "peer certificate"));

  const std::string other = dir.path() + "/other.pem";
  const auto with_key = [&] {
    return health({"--tls-ca", cert, "--tls-cert", cert, "--tls-key", other, name});
  };
  std::ofstream(other) << ReadFile(key).erase(40, 30);
  EXPECT_THAT(with_key(),
              Fails(2, "other.pem: it is not a PEM file with an unencrypted private key"));
  RunProgram({"openssl", "genpkey", "-algorithm", "ed25519", "-out", other});
  EXPECT_THAT(with_key(), Fails(2, "other.pem: it is not the key of"));
  EXPECT_THAT(health({"--tls-ca", key}), Fails(2, "not a PEM file with a certificate"));
}

}  // namespace
}  // namespace shapecache::test
