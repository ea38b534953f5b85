// Who may call, and what slow, silent and surplus peers cost the others.
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <list>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/shape/refuse.h"
#include "tests/integration/server/rpc.h"
#include "tests/integration/server/stalled_reader.h"

namespace shapecache::test {
namespace {

using ::testing::HasSubstr;

grpc::StatusCode CodeOfClear(const Rpc& rpc) {
  return StatusOf([&] { rpc.Call(&Stub::Clear); }).error_code();
}

grpc::StatusCode CodeOfStats(const Rpc& rpc) {
  return StatusOf([&] { rpc.Stats(); }).error_code();
}

TEST(Clear, IsRefusedToOtherUsersWhoMayDoAllElse) {
  if (geteuid() != 0) GTEST_SKIP() << "acting as other users needs root";
  const TestDaemon daemon({.flags = {"--socket-group=" + std::to_string(kGroup)}});
  OpenPathTo(daemon);

  // In turn, so that each kind of connection gets a descriptor that the other has had.
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(CodeOfClear(Rpc(daemon)), grpc::OK);
    const Rpc member(daemon.runtime_dir(), kMember);
    EXPECT_TRUE(member.Get(Floats({2})).created());
    EXPECT_EQ(CodeOfClear(member), grpc::PERMISSION_DENIED);
    EXPECT_EQ(member.Stats().shapes().entries(), 1);
  }
  EXPECT_THROW(Rpc(daemon.runtime_dir(), kOutsider), Error);
}

TEST(Clear, IsRefusedOverTcp) {
  const TestDaemon daemon({.flags = {"--grpc-listen=localhost:0"}});
  const Rpc tcp(GrpcPort(daemon.log()));

  EXPECT_EQ(CodeOfStats(tcp), grpc::OK);
  EXPECT_EQ(CodeOfClear(tcp), grpc::PERMISSION_DENIED);
}

TEST(Clear, IsOpenedToAllByTheFlag) {
  const TestDaemon daemon(
      {.flags = {"--allow-clear-by-anyone", "--socket-mode=666", "--grpc-listen=127.0.0.1:0"}});
  OpenPathTo(daemon);

  EXPECT_EQ(CodeOfClear(Rpc(GrpcPort(daemon.log()))), grpc::OK);
  if (geteuid() == 0) {
    EXPECT_EQ(CodeOfClear(Rpc(daemon.runtime_dir(), kOutsider)), grpc::OK);
  }
}

class Tls : public testing::Test {
 protected:
  void SetUp() override {
    if (!Installed("openssl")) GTEST_SKIP() << "openssl is not on PATH";
    Issue("ca", {});
    Issue("server", SignedByCa() + Strings{"-addext", "subjectAltName=IP:127.0.0.1"});
    Issue("client", SignedByCa());
    Issue("stranger", {});
  }

  [[nodiscard]] std::string Path(const std::string& name) const { return dir_.path() + "/" + name; }

  [[nodiscard]] Strings Flags() const {
    return {"--grpc-listen=127.0.0.1:0", "--tls-cert=" + Path("server.crt"),
            "--tls-key=" + Path("server.key"), "--tls-client-ca=" + Path("ca.crt")};
  }

  [[nodiscard]] std::shared_ptr<grpc::ChannelCredentials> Credentials(
      const std::string& who) const {
    return grpc::SslCredentials(
        {ReadFile(Path("ca.crt")), ReadFile(Path(who + ".key")), ReadFile(Path(who + ".crt"))});
  }

 private:
  [[nodiscard]] Strings SignedByCa() const {
    return {"-CA", Path("ca.crt"), "-CAkey", Path("ca.key")};
  }

  void Issue(const std::string& name, const Strings& options) const {
    const Finished openssl =
        RunProgram(Strings{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                           "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=" + name, "-keyout",
                           Path(name + ".key"), "-out", Path(name + ".crt")} +
                   options);
    ASSERT_EQ(openssl.status, 0) << openssl.err;
  }

  TempDir dir_;
};

TEST_F(Tls, ServesOnlyClientsWithACertificateOfItsAuthority) {
  const TestDaemon daemon({.flags = Flags()});
  const int port = GrpcPort(daemon.log());

  EXPECT_EQ(CodeOfStats(Rpc(port, Credentials("stranger"))), grpc::UNAVAILABLE);
  EXPECT_EQ(CodeOfStats(Rpc(port, Credentials("no-certificate"))), grpc::UNAVAILABLE);
  EXPECT_EQ(CodeOfStats(Rpc(port)), grpc::UNAVAILABLE);
  const Rpc client(port, Credentials("client"));
  EXPECT_TRUE(client.Get(Floats({2})).created());
  EXPECT_EQ(CodeOfClear(client), grpc::PERMISSION_DENIED);
}

// As in <(vault read ...).
TEST_F(Tls, TakesItsCertificateAndKeyFromAPipe) {
  auto [reader, writer] = internal::CreatePipe();
  const std::string both = ReadFile(Path("server.key")) + ReadFile(Path("server.crt"));
  ASSERT_EQ(write(writer.get(), both.data(), both.size()), both.size());
  writer = {};
  const std::string pipe =
      "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(reader.get());

  const TestDaemon daemon({.flags = Flags() + Strings{"--tls-cert", pipe, "--tls-key", pipe}});

  EXPECT_EQ(CodeOfStats(Rpc(GrpcPort(daemon.log()), Credentials("client"))), grpc::OK);
}

TEST_F(Tls, ServesWithFilesThatOpenSslReadsAndGrpcAloneWouldNot) {
  const std::string nul("\0\n", 2);
  std::ofstream(Path("odd.crt")) << RunProgram({"openssl", "x509", "-in", Path("server.crt"),
                                                "-trustout", "-addtrust", "serverAuth"})
                                        .out;
  std::ofstream(Path("odd.key")) << nul << ReadFile(Path("server.key"));
  std::ofstream(Path("odd-ca.crt")) << nul << ReadFile(Path("ca.crt"));

  const TestDaemon daemon(
      {.flags = Flags() + Strings{"--tls-cert", Path("odd.crt"), "--tls-key", Path("odd.key"),
                                  "--tls-client-ca", Path("odd-ca.crt")}});

  EXPECT_EQ(CodeOfStats(Rpc(GrpcPort(daemon.log()), Credentials("client"))), grpc::OK);
}

TEST_F(Tls, AnUnusableFileIsNamedAtStart) {
  std::ofstream(Path("cut.crt")) << ReadFile(Path("server.crt"))
                                 << ReadFile(Path("ca.crt")).substr(0, 200);
  RunProgram({"openssl", "req", "-x509", "-newkey", "rsa:512", "-nodes", "-subj", "/CN=weak",
              "-keyout", Path("weak.key"), "-out", Path("weak.crt")});
  const std::vector<std::array<std::string, 3>> faults = {
      {"--tls-cert", Path("missing"), "No such file"},
      {"--tls-cert", Path(""), "Is a directory"},
      {"--tls-cert", "/dev/null", "it is empty"},
      {"--tls-cert", "/dev/zero", "it is larger than 4 MiB"},
      {"--tls-cert", Path("cut.crt"), "it is damaged after certificate 1"},
      {"--tls-cert", Path("weak.crt"), "OpenSSL refuses it (ee key too small)"},
      {"--tls-key", Path("client.key"), "it is not the key of"},
      {"--tls-client-ca", Path("ca.key"), "it is not a PEM file with a certificate"}};
  for (const auto& [flag, file, cause] : faults) {
    const Finished daemon = RunProgram(Strings{ProgramPath("shapecached"), "--metrics-listen=off",
                                               "--runtime-dir=" + Path("run")} +
                                       Flags() + Strings{flag, file});

    EXPECT_EQ(daemon.status, 2);
    EXPECT_THAT(daemon.err, HasSubstr(internal::Concat(flag, ": cannot use ", file, ": ", cause)));
  }
}

TEST(SlowPeers, OccupyNoThreadAndHoldNoEntry) {
  const TestDaemon daemon;
  std::list<StalledReader> stalled;
  std::vector<internal::UniqueFd> silent;
  for (int i = 0; i < 40; ++i) {
    stalled.emplace_back(daemon);
    silent.push_back(ConnectUnix(daemon.runtime_dir() + "/grpc.sock"));
  }
  const Rpc rpc(daemon);

  EXPECT_TRUE(rpc.Get(Floats({2})).created());
  EXPECT_EQ(rpc.Call(&Stub::Clear).tads().dropped(), 1);
}

TEST(SlowPeers, DoNotHoldUpACleanStop) {
  TestDaemon daemon(kWithMetrics);
  const StalledReader stalled(daemon);
  const internal::UniqueFd silent = ConnectUnix(daemon.runtime_dir() + "/grpc.sock");
  const internal::UniqueFd scraper = ConnectLoopback(MetricsPort(daemon.log()));
  const Rpc idle(daemon);
  idle.Stats();

  EXPECT_EQ(daemon.Stop(), 0) << daemon.log();
}

TEST(Caps, ACallPastTheCapIsRefusedUntilAStreamEnds) {
  const TestDaemon daemon({.flags = {"--max-grpc-calls=2"}});
  const Rpc rpc(daemon);
  const StalledReader first(daemon);
  std::optional<StalledReader> second(daemon);

  const auto get = [&] { rpc.Get(Floats({2})); };

  const grpc::Status status = StatusOf(get);

  EXPECT_EQ(status.error_code(), grpc::RESOURCE_EXHAUSTED);
  EXPECT_THAT(status.error_message(), HasSubstr("--max-grpc-calls"));
  EXPECT_EQ(CodeOfStats(rpc), grpc::OK) << "a full daemon can still be observed";
  EXPECT_TRUE(daemon.Connect().GetOrCreate(Floats({2})).is_shared());
  second.reset();
  EXPECT_TRUE(Eventually([&] { return StatusOf(get).ok(); }));
}

TEST(Caps, AConnectionPastTheCapIsClosedUntilAnotherEnds) {
  const TestDaemon daemon({.metrics_listen = "127.0.0.1:0",
                           .flags = {"--max-grpc-connections=1", "--grpc-listen=127.0.0.1:0"}});
  const int port = GrpcPort(daemon.log());
  std::optional<Rpc> first(port);
  first->Stats();

  EXPECT_EQ(ReadToEnd(ConnectLoopback(port)), "");

  EXPECT_EQ(
      Scrape(daemon).at(R"(shapecache_refused_clients_total{reason="too_many_grpc_connections"})"),
      1);
  EXPECT_EQ(CodeOfStats(Rpc(daemon)), grpc::OK) << "TCP peers must not crowd out grpc.sock";
  first.reset();
  EXPECT_TRUE(Eventually([&] { return CodeOfStats(Rpc(port)) == grpc::OK; }));
}

TEST(Caps, AnOversizedRequestAndGarbageAreRefused) {
  const TestDaemon daemon;
  const Rpc rpc(daemon);
  const internal::UniqueFd garbage = ConnectUnix(daemon.runtime_dir() + "/grpc.sock");

  Send(garbage, "GET / HTTP/1.1\r\n\r\n");
  ReadToEnd(garbage);
  const grpc::Status status = StatusOf([&] { rpc.Get(RawWords(Integers(200'000, -1))); });

  EXPECT_EQ(status.error_code(), grpc::RESOURCE_EXHAUSTED);
  EXPECT_EQ(CodeOfStats(rpc), grpc::OK);
}

TEST(Caps, AnOversizedBatchIsRefusedBeforeItIsParsed) {
  TestDaemon daemon;
  const Rpc rpc(daemon);
  const auto peak_kib = [&] {
    const std::string status =
        ReadFile("/proc/" + std::to_string(daemon.process().pid()) + "/status");
    return std::stoi(status.substr(status.find("VmHWM:") + 6));
  };
  v1::GetOrCreateBatchRequest batch;  // 1 MB on the wire, and some 40 MB in memory.
  for (int i = 0; i < 250'000; ++i) batch.add_requests()->mutable_shape();
  rpc.Stats();
  const int before = peak_kib();

  const grpc::Status status = StatusOf([&] { rpc.Call(&Stub::GetOrCreateBatch, batch); });

  EXPECT_THAT(status.error_message(), HasSubstr("250000 items"));
  EXPECT_LT(peak_kib() - before, 24 << 10);
}

TEST(Descriptors, GrpcListensAgainAfterTheyRanOut) {
  TestDaemon daemon({.flags = {"--grpc-listen=127.0.0.1:0"}});
  const int port = GrpcPort(daemon.log());
  const Rpc earlier(daemon);
  earlier.Stats();
  rlimit plenty{};
  ASSERT_EQ(prlimit(daemon.process().pid(), RLIMIT_NOFILE, nullptr, &plenty), 0);
  const rlimit few{.rlim_cur = 48, .rlim_max = plenty.rlim_max};
  ASSERT_EQ(prlimit(daemon.process().pid(), RLIMIT_NOFILE, &few, nullptr), 0);

  std::vector<internal::UniqueFd> crowd;
  for (int i = 0; i < 48; ++i) {
    crowd.push_back(ConnectUnix(daemon.runtime_dir() + "/grpc.sock"));
    crowd.push_back(ConnectLoopback(port));
  }
  ASSERT_TRUE(
      Eventually([&] { return daemon.log().find("cannot accept gRPC") != std::string::npos; }));
  EXPECT_EQ(CodeOfStats(earlier), grpc::OK);
  crowd.clear();

  EXPECT_EQ(CodeOfStats(Rpc(daemon)), grpc::OK);
  EXPECT_EQ(CodeOfStats(Rpc(port)), grpc::OK);
}

}  // namespace
}  // namespace shapecache::test
