// The part of NVRTC that latsum calls, on top of the host's C++ compiler.
//
// Each source is kept in FOLDER as HASH.cu, and built once. With EMULATOR_NO_COMPILER, compiling
// fails, which shows whether latsum's own cache was used.

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

namespace {

enum Status { SUCCESS = 0, COMPILATION_FAILED = 6 };

struct Program {
    std::string source, library, log;
};

std::atomic<int> drafts;

bool build(Program& program) {
    const std::string stem = std::to_string(std::hash<std::string>()(program.source));
    program.library = FOLDER "/" + stem + ".so";
    if (access(program.library.c_str(), F_OK) == 0) return true;

    // Other threads and processes may be building the same kernel.
    const std::string draft = FOLDER "/" + stem + "." + std::to_string(getpid()) + "." + std::to_string(drafts++);
    std::ofstream(draft + ".source") << program.source;
    std::ofstream(draft + ".cpp")
        << "#include \"device.h\"\n" << program.source
        << "extern \"C\" void enter_kernel(const Arguments* arguments) { kernel(*arguments); }\n";
    // Linking the standard library would take as long as compiling.
    const std::string command =
        "c++ -std=c++17 -Og -ffp-contract=off -fno-strict-aliasing -fno-gnu-unique -Wl,-Bsymbolic "
        "-shared -fPIC -nodefaultlibs '" + draft + ".cpp' '" FOLDER "/libcuda.so' -o '" + draft + ".out' 2>'" + draft + ".log'";
    if (system(command.c_str()) != 0) {
        std::ostringstream log;
        log << std::ifstream(draft + ".log").rdbuf();
        program.log = log.str();
        return false;
    }
    unlink((draft + ".cpp").c_str());
    unlink((draft + ".log").c_str());
    rename((draft + ".source").c_str(), (FOLDER "/" + stem + ".cu").c_str());
    return rename((draft + ".out").c_str(), program.library.c_str()) == 0;
}

Status size_of(const std::string& text, size_t* bytes) {
    *bytes = text.size() + 1;
    return SUCCESS;
}

Status copy(const std::string& text, char* to) {
    strcpy(to, text.c_str());
    return SUCCESS;
}

}  // namespace

extern "C" {

// No real NVRTC has version 99, so a cache never mistakes the one's output for the other's.
Status nvrtcVersion(int* major, int* minor) {
    *major = getenv("EMULATOR_OLD_NVRTC") ? 10 : 99;
    *minor = 0;
    return SUCCESS;
}
Status nvrtcGetNumSupportedArchs(int* count) {
    *count = 1;
    return SUCCESS;
}
Status nvrtcGetSupportedArchs(int* architectures) {
    *architectures = 90;
    return SUCCESS;
}

Status nvrtcCreateProgram(Program** program, const char* source, const char*, int, void*, void*) {
    *program = new Program{source, "", ""};
    return SUCCESS;
}
Status nvrtcDestroyProgram(Program** program) {
    delete *program;
    return SUCCESS;
}
Status nvrtcCompileProgram(Program* program, int, const char**) {
    if (getenv("EMULATOR_NO_COMPILER")) {
        program->log = "the compiler is switched off";
        return COMPILATION_FAILED;
    }
    return build(*program) ? SUCCESS : COMPILATION_FAILED;
}
Status nvrtcGetCUBINSize(Program* program, size_t* bytes) { return size_of(program->library, bytes); }
Status nvrtcGetCUBIN(Program* program, char* to) { return copy(program->library, to); }
Status nvrtcGetProgramLogSize(Program* program, size_t* bytes) { return size_of(program->log, bytes); }
Status nvrtcGetProgramLog(Program* program, char* to) { return copy(program->log, to); }
}
