// The main() of every test program. It tells runtime.py what GoogleTest finds, and hands it the shell commands.
namespace ututil {
namespace {
std::atomic<uint64_t> assertions;

int64_t Tell(const char* name, const std::string& text, uint64_t number = 0) { return channel::send(name, &number, 1, text.data(), text.size()); }

class Reporter : public testing::EmptyTestEventListener {
    void OnTestProgramStart(const testing::UnitTest&) override { channel::ask("gtest_counter", &assertions); }
    void OnTestProgramEnd(const testing::UnitTest&) override { channel::ask("gtest_end"); }
    void OnTestStart(const testing::TestInfo& test) override { Tell("gtest_start", std::string(test.test_suite_name()) + "." + test.name()); }
    void OnTestPartResult(const testing::TestPartResult& part) override
    {
        const std::string place = std::string(part.file_name() ? part.file_name() : "") + '\0';
        if (!part.passed()) Tell(part.skipped() ? "gtest_skip" : "gtest_failure", place + part.summary(), std::max(part.line_number(), 0));
    }
};
}  // namespace

Assertion::~Assertion() { ++assertions; }
}  // namespace ututil

extern "C" int system(const char* command)
{
    if (!command) return 1;
    std::string text = std::string(command) + '\0' + get_current_dir_name();
    for (char** variable = environ; *variable; ++variable) text += '\0' + std::string(*variable);
    return ututil::Tell("system", text);
}

// A test's own main() is linked first, and takes the place of this one.
__attribute__((weak)) int main(int count, char** arguments)
{
    testing::InitGoogleTest(&count, arguments);
    return RUN_ALL_TESTS();
}

static const bool is_reporting = [] {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new ututil::Reporter);
    return true;
}();
