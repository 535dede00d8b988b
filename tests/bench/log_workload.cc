#include "tests/bench/log_workload.h"

#include <array>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace tunebank {
namespace {

class LogMaker {
 public:
  explicit LogMaker(uint32_t seed)
      : random_(seed), pid_(Below(60'000)), clock_us_(Below(1'000'000'000)) {}

  std::string Make(size_t bytes) && {
    constexpr std::array kKinds = {&LogMaker::Hip,      &LogMaker::Ptxas,
                                   &LogMaker::Autotune, &LogMaker::TorchTrace,
                                   &LogMaker::Cutlass,  &LogMaker::Tests};
    while (log_.size() < bytes) {
      const auto kind = kKinds[Below(kKinds.size())];
      for (const size_t end = std::min(bytes, log_.size() + Below(1 << 20));
           log_.size() < end;)
        (this->*kind)();
    }
    return std::move(log_);
  }

 private:
  uint64_t Below(uint64_t bound) { return random_() % bound; }
  uint64_t Size() { return (1 + Below(64)) << Below(8); }
  std::string Address() {
    return absl::StrFormat("0x7f%02x%06x00", pid_ % 256, Below(1 << 24));
  }

  std::string Words(int count) {
    constexpr std::array kWords = {
        "add",        "mul",   "relu",      "softmax",   "sum",  "view",
        "layer_norm", "gelu",  "cat",       "embedding", "silu", "mean",
        "rsqrt",      "clone", "attention", "token"};
    std::string words;
    for (int i = 0; i < count; ++i)
      absl::StrAppend(&words, "_", kWords[Below(kWords.size())]);
    return words;
  }

  std::string Kernel() {
    return absl::StrCat("triton_poi_fused", Words(3), "_", Below(90));
  }

  std::string Time() {
    clock_us_ += Below(3000);
    const uint64_t seconds = clock_us_ / 1'000'000;
    return absl::StrFormat("%02d:%02d:%02d.%06d", seconds / 3600 % 24,
                           seconds / 60 % 60, seconds % 60,
                           clock_us_ % 1'000'000);
  }

  void HipLine(absl::string_view place, absl::string_view message) {
    absl::StrAppendFormat(&log_,
                          ":3:%s: %010d us: [pid:%-5d tid:0x7f%xe740] %s\n",
                          place, clock_us_ += Below(40), pid_, pid_, message);
  }

  void Hip() {
    HipLine("hip_device_runtime.cpp   :634 ",
            " hipGetDevice ( 0x7ffd1c0a2b4c ) ");
    HipLine("hip_device_runtime.cpp   :642 ",
            "hipGetDevice: Returned hipSuccess : ");
    HipLine("hip_module.cpp           :470 ",
            absl::StrCat(" hipModuleLaunchKernel ( ", Address(), ", ", Size(),
                         ", 1, 1, 256, 1, 1, 0, stream:<null> ) "));
    for (int i = 0; i < 4; ++i)
      HipLine("rocvirtual.cpp           :731 ",
              absl::StrCat("Arg", i, ":   = ptr:", Address()));
    HipLine("rocvirtual.cpp           :3016", "ShaderName : " + Kernel());
    HipLine("hip_module.cpp           :492 ",
            "hipModuleLaunchKernel: Returned hipSuccess : ");
  }

  void Ptxas() {
    const std::string name = absl::StrCat("_Z9tile", Words(1), "ILi", Size(),
                                          "ELi", Size(), "EEvPKfPfi");
    const uint64_t spill = Below(20) == 0 ? 4 * Below(400) : 0;
    absl::StrAppendFormat(
        &log_,
        "ptxas info    : Compiling entry function '%s' for 'sm_90a'\nptxas "
        "info    : Function properties for %s\n"
        "    %d bytes stack frame, %d bytes spill stores, %d bytes spill "
        "loads\n"
        "ptxas info    : Used %d registers, used 1 barriers, %d bytes "
        "smem\nptxas info    : Compile time = %d.%03d ms\n",
        name, name, spill, spill, spill, Below(255), 4 * Size(), Below(900),
        Below(1000));
  }

  void Autotune() {
    const uint64_t inner = Size();
    absl::StrAppend(&log_, "AUTOTUNE mm(", Size(), "x", inner, ", ", inner, "x",
                    Size(), ")\n");
    for (uint64_t i = 0, best = 50 + Below(9000), time = best; i < 10;
         ++i, time += Below(200)) {
      absl::StrAppendFormat(
          &log_,
          "  triton_mm_%d 0.%04d ms %.1f%% ACC_TYPE='tl.float32', "
          "ALLOW_TF32=False, BLOCK_K=%d, BLOCK_M=%d, BLOCK_N=%d, "
          "EVEN_K=True, GROUP_M=8, num_stages=%d, num_warps=%d\n",
          Below(4000), time,
          100.0 * static_cast<double>(best) / static_cast<double>(time),
          16 << Below(4), 16 << Below(4), 16 << Below(4), 2 + Below(4),
          2 << Below(3));
    }
    absl::StrAppendFormat(
        &log_,
        "SingleProcess AUTOTUNE benchmarking takes 1.%04d seconds and 0.%04d "
        "seconds precompiling for 20 choices\n",
        Below(10'000), Below(10'000));
  }

  void TorchTrace() {
    absl::StrAppendFormat(&log_,
                          "V0311 %s %d torch/_dynamo/utils.py:1932] "
                          "{\"dynamo_output_graph\": {}, \"frame_id\": %d, "
                          "\"attempt\": 0, \"has_payload\": \"%016x%016x\"}\n",
                          Time(), pid_, Below(30), random_(), random_());
    for (uint64_t i = 0, size = Size(), count = Below(12); i < count; ++i) {
      const std::string op = Words(1).substr(1);
      absl::StrAppendFormat(
          &log_,
          "\t        %s_%d: \"bf16[%d, 4096][4096, 1]cuda:0\" = "
          "torch.ops.aten.%s.default(arg%d_1);  arg%d_1 = None\n",
          op, i, size, op, i, i);
    }
  }

  void Cutlass() {
    absl::StrAppendFormat(
        &log_,
        "include/cutlass/gemm/kernel/gemm_universal.h:228  "
        "GemmUniversal::Arguments::Arguments() - problem_size: "
        "cutlass::gemm::GemmCoord {%d,%d,%d}\n"
        "include/cutlass/gemm/device/gemm_universal_base.h:272  "
        "GemmUniversalBase::can_implement()\n"
        "include/cutlass/gemm/kernel/gemm_universal.h:438    returning %s\n",
        Size(), Size(), Size(),
        Below(30) == 0 ? "kErrorMisalignedOperand for B operand" : "kSuccess");
  }

  void Tests() {
    absl::StrAppendFormat(&log_,
                          "2026-03-11T%s0Z test/test%s.py::test%s_cuda[%d] "
                          "\033[32mPASSED\033[0m [%d.%04ds]\n",
                          Time(), Words(1), Words(2), Size(), Below(3),
                          Below(10'000));
  }

  std::mt19937_64 random_;
  const uint64_t pid_;
  uint64_t clock_us_;
  std::string log_;
};

}  // namespace

std::string MakeLog(uint32_t seed, size_t bytes) {
  return LogMaker(seed).Make(bytes);
}

}  // namespace tunebank
