#include "compiler/schedule/cpu_schedule.hpp"
namespace nkjit {
std::string explain(CpuSchedule const &, Problem const &, CpuTarget const &) { return ""; }
} // namespace nkjit
