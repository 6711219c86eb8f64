#include "tests/support/fresh_process.hpp"

#include <catch2/catch.hpp>

#include <array>
#include <cstdio>
#include <filesystem>
#include <future>

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

namespace nkjit::test {
namespace {

constexpr char const *marker = "NKJIT_TEST_IS_FRESH";

/// Turns a deadlock into a failure.
constexpr unsigned seconds_allowed = 300;

/// ctest names a cache. A program that is started without it must not fill the user's own.
[[gnu::constructor]] void spare_the_users_cache() {
    if (!is_fresh_process()) setenv("NUMKONG_JIT_CACHE", "off", 0);
}

std::string quoted_for_shell(std::string const &word) {
    std::string text = "'";
    for (char const character : word) text += character == '\'' ? std::string("'\\''") : std::string(1, character);
    return text + "'";
}

std::string current_test_as_filter() {
    std::string filter;
    for (char const character : Catch::getResultCapture().getCurrentTestName())
        filter += character == ',' ? std::string("\\,") : std::string(1, character);
    return filter;
}

} // namespace

std::size_t Log::count(std::string const &part) const {
    std::istringstream lines(text);
    std::size_t found = 0;
    for (std::string line; std::getline(lines, line);) found += line.find(part) != std::string::npos;
    return found;
}

std::optional<Log> in_fresh_process(std::vector<std::string> const &environment, std::function<void()> const &body) {
    if (is_fresh_process()) {
        alarm(seconds_allowed);
        body();
        return std::nullopt;
    }
    std::string command = std::string("env NUMKONG_JIT_LOG=1 NUMKONG_JIT_CACHE=off ") + marker + "=1";
    for (std::string const &setting : environment) command += " " + quoted_for_shell(setting);
    command += " " + quoted_for_shell(std::filesystem::canonical("/proc/self/exe")) + " --warn NoTests " +
               quoted_for_shell(current_test_as_filter()) + " 2>&1";

    FILE *const pipe = popen(command.c_str(), "r"); // NOLINT(bugprone-command-processor): every word is quoted.
    REQUIRE(pipe);
    Log log;
    std::array<char, 4096> chunk{};
    while (std::size_t const size = std::fread(chunk.data(), 1, chunk.size(), pipe))
        log.text.append(chunk.data(), size);
    INFO(log.text);
    REQUIRE(pclose(pipe) == 0);
    return log;
}

bool is_fresh_process() { return std::getenv(marker); }

bool passes_in_fork(std::function<void()> const &body) {
    pid_t const child = fork();
    if (child == 0) {
        alarm(seconds_allowed);
        try {
            body();
        } catch (std::exception const &error) {
            std::fprintf(stderr, "in the forked child: %s\n", error.what());
            _exit(1);
        }
        _exit(0);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

void on_small_stack(std::function<void()> const &body) {
    std::packaged_task<void()> task(body);
    auto const run_task = [](void *opaque) -> void * {
        (*static_cast<decltype(task) *>(opaque))();
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, std::size_t{256} << 10);
    pthread_attr_setguardsize(&attributes, std::size_t{1} << 20); // A large frame would step over one page.
    pthread_t thread{};
    REQUIRE(pthread_create(&thread, &attributes, run_task, &task) == 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
    task.get_future().get();
}

} // namespace nkjit::test
