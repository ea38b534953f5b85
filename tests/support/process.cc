#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <system_error>
#include <thread>
#include <utility>

namespace shapecache::test {
namespace {

int Decode(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  return pointers;
}

void Redirect(int fd, const std::string& path, int flags) {
  const int file = open(path.c_str(), flags, 0600);
  dup2(file, fd);
  close(file);
}

Process Execute(const std::vector<std::string>& argv, const std::vector<std::string>& environment,
                const std::string& in, const std::string& out, const std::string& err) {
  std::vector<char*> arguments = Pointers(argv);
  arguments.push_back(nullptr);
  // The first of two equal names wins.
  std::vector<char*> variables = Pointers(environment);
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    variables.push_back(*inherited);
  }
  variables.push_back(nullptr);
  return Process::Fork([&] {
    Redirect(STDIN_FILENO, in, O_RDONLY);
    Redirect(STDOUT_FILENO, out, O_WRONLY | O_CREAT | O_APPEND);
    Redirect(STDERR_FILENO, err, O_WRONLY | O_CREAT | O_APPEND);
    execvpe(arguments[0], arguments.data(), variables.data());
    std::perror(arguments[0]);
    return 127;
  });
}

}  // namespace

bool Eventually(const std::function<bool()>& condition, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

TempDir::TempDir() : path_("/tmp/shapecache-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category());
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.
ScopedVariable::ScopedVariable(const char* name, const std::string& value) : name_(name) {
  setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() { unsetenv(name_); }
// NOLINTEND(concurrency-mt-unsafe)

std::string ReadFile(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

Process Process::Fork(const std::function<int()>& body) {
  std::fflush(nullptr);
  Process child;
  child.pid_ = fork();
  if (child.pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child.pid_ > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    _exit(body());
  } catch (const std::exception& error) {
    std::cerr << "child " << getpid() << ": " << error.what() << '\n';
    _exit(99);
  }
}

Process Process::Spawn(const std::vector<std::string>& argv, const std::string& log,
                       const std::vector<std::string>& environment) {
  return Execute(argv, environment, "/dev/null", log, log);
}

Process::Process(Process&& other) noexcept
    : pid_(std::exchange(other.pid_, -1)), status_(other.status_) {}

Process& Process::operator=(Process other) noexcept {
  std::swap(pid_, other.pid_);
  std::swap(status_, other.status_);
  return *this;
}

Process::~Process() {
  Signal(SIGKILL);
  Wait();
}

bool Process::running() {
  int wait_status = 0;
  if (pid_ > 0 && waitpid(pid_, &wait_status, WNOHANG) == pid_) {
    status_ = Decode(wait_status);
    pid_ = -1;
  }
  return pid_ > 0;
}

void Process::Signal(int signal) const {
  if (pid_ > 0) kill(pid_, signal);
}

void Process::Pause() const {
  if (pid_ <= 0) return;
  Signal(SIGSTOP);
  siginfo_t info{};
  waitid(P_PID, pid_, &info, WSTOPPED | WEXITED | WNOWAIT);
}

void Process::Resume() const { Signal(SIGCONT); }

int Process::Wait() {
  if (pid_ > 0) {
    int wait_status = 0;
    while (waitpid(pid_, &wait_status, 0) < 0 && errno == EINTR) {
    }
    status_ = Decode(wait_status);
    pid_ = -1;
  }
  return status_;
}

Finished RunProgram(const std::vector<std::string>& argv,
                    const std::vector<std::string>& environment, const std::string& input) {
  const TempDir dir;
  const std::string in = dir.path() + "/in";
  const std::string out = dir.path() + "/out";
  const std::string err = dir.path() + "/err";
  std::ofstream(in, std::ios::binary) << input;
  const int status = Execute(argv, environment, in, out, err).Wait();
  return {status, ReadFile(out), ReadFile(err)};
}

}  // namespace shapecache::test
