// The part of NVRTC that latsum calls, on top of the host's C++ compiler.
//
// Each source is kept in FOLDER as HASH.cu, and built once. With EMULATOR_NO_COMPILER, compiling
// fails, which shows whether latsum's own cache was used. A copy of this library under the name of
// a real release has that release's version and architectures, and tells what it is asked for.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace {

enum Status { SUCCESS = 0, COMPILATION_FAILED = 6 };

struct Program {
    std::string source, library, log;
};

std::atomic<int> drafts;

struct Release {
    int major, minor;
    std::vector<int> architectures;
};

// No real NVRTC has this version, so a cache never mistakes the one's output for the other's.
constexpr int OWN_MAJOR = 99;

Release release() {
    Dl_info own;
    dladdr((void*)release, &own);
    const std::string path = own.dli_fname, version = path.substr(path.rfind(".so") + 3);
    if (version == ".13") return {13, 0, {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121}};
    if (version == ".12") return {12, 8, {50, 60, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 120}};
    if (version == ".11.2") return {11, 7, {35, 50, 60, 70, 72, 75, 80, 86, 87}};
    return {getenv("EMULATOR_OLD_NVRTC") ? 10 : OWN_MAJOR, 0, {90}};
}

void tell(const char* request) {
    if (release().major != OWN_MAJOR) fprintf(stderr, "NVRTC %d: %s\n", release().major, request);
}

// Where the preprocessor does not need the warp size, one library serves for all of them.
std::string for_any_warp(std::string source) {
    const std::string name = "#define WARP_SIZE ";
    const size_t start = source.find(name), value = start + name.size();
    if (start == source.npos || source.find("#if TEAM > WARP_SIZE") != source.npos) return source;
    return source.replace(value, source.find('\n', value) - value, "warpSize");
}

// `device.h` declares that array in its own way.
std::string without_launched_shared(std::string source) {
    const size_t start = source.find("extern __shared__");
    return start == source.npos ? source : source.insert(start, "// ");
}

std::string stem_of(const std::string& source) { return FOLDER "/" + std::to_string(std::hash<std::string>()(source)); }

bool build(Program& program) {
    const std::string source = without_launched_shared(for_any_warp(program.source)), kept = stem_of(program.source) + ".cu";
    program.library = stem_of(source) + ".so";

    // Other threads and processes may be building the same kernel.
    const std::string draft = kept + "." + std::to_string(getpid()) + "." + std::to_string(drafts++);
    if (access(kept.c_str(), F_OK) != 0) {
        std::ofstream(draft) << program.source;
        rename(draft.c_str(), kept.c_str());
    }
    if (access(program.library.c_str(), F_OK) == 0) return true;

    std::ofstream(draft + ".cpp")
        << "#include \"device.h\"\n" << source
        << "extern \"C\" void enter_kernel(const Arguments* arguments) { kernel(*arguments); }\n"
        << "unsigned long argument_bytes = sizeof(Arguments);\n";
    // Linking the standard library would take as long as compiling.
    const std::string command =
        "c++ -std=c++17 -Og -ffp-contract=off -fno-strict-aliasing -fno-gnu-unique -Wl,-Bsymbolic "
        "-fno-exceptions -fno-asynchronous-unwind-tables "
        "-shared -fPIC -nodefaultlibs '" + draft + ".cpp' '" FOLDER "/libcuda.so' -o '" + draft + ".out' 2>'" + draft + ".log'";
    if (system(command.c_str()) != 0) {
        std::ostringstream log;
        log << std::ifstream(draft + ".log").rdbuf();
        program.log = log.str();
        return false;
    }
    unlink((draft + ".cpp").c_str());
    unlink((draft + ".log").c_str());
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

Status nvrtcVersion(int* major, int* minor) {
    *major = release().major;
    *minor = release().minor;
    return SUCCESS;
}
Status nvrtcGetNumSupportedArchs(int* count) {
    *count = release().architectures.size();
    return SUCCESS;
}
Status nvrtcGetSupportedArchs(int* to) {
    const std::vector<int> architectures = release().architectures;
    std::copy(architectures.begin(), architectures.end(), to);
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
Status nvrtcCompileProgram(Program* program, int, const char** options) {
    tell(options[0]);
    if (getenv("EMULATOR_NO_COMPILER")) {
        program->log = "the compiler is switched off";
        return COMPILATION_FAILED;
    }
    return build(*program) ? SUCCESS : COMPILATION_FAILED;
}
Status nvrtcGetCUBINSize(Program* program, size_t* bytes) { return size_of(program->library, bytes); }
Status nvrtcGetCUBIN(Program* program, char* to) { return copy(program->library, to); }
Status nvrtcGetPTXSize(Program* program, size_t* bytes) { return size_of(program->library, bytes); }
Status nvrtcGetPTX(Program* program, char* to) {
    tell("PTX");
    return copy(program->library, to);
}
Status nvrtcGetProgramLogSize(Program* program, size_t* bytes) { return size_of(program->log, bytes); }
Status nvrtcGetProgramLog(Program* program, char* to) { return copy(program->log, to); }
}
