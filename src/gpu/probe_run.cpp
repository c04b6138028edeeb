#include "gpu/probe_run.hpp"

#include "host/directories.hpp"
#include "host/process.hpp"
#include "protocol/probe.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The records that cuenv adds for a probe that could not: stage, device, what happened.
constexpr const char* k_crash = "crash";
constexpr const char* k_timeout = "timeout";

// A record's fields; those past its end are empty.
class Fields {
public:
  explicit Fields(std::string_view record) : m_fields(split(record, "\t")) {}

  std::string text(size_t index) const { return index < m_fields.size() ? m_fields[index] : ""; }
  int64_t wide(size_t index) const { return parse_integer(text(index)).value_or(-1); }
  int number(size_t index) const { return static_cast<int>(wide(index)); }

private:
  Strings m_fields;
};

} // namespace

bool ProbeResult::tests_cudnn() const
{
  return stage == probe::k_stage_convolution || stage == probe::k_stage_convolutions;
}

bool ProbeResult::tests_library() const
{
  return tests_cudnn() || stage == probe::k_stage_sgemm || stage == probe::k_stage_large_sgemm;
}

bool is_busy(const ProbeResult& result)
{
  return !result.ok && result.has_answered() && result.stage == probe::k_stage_context
         && (result.code == probe::k_device_unavailable || result.code == probe::k_out_of_memory);
}

bool lacks_jit(const ProbeResult& result)
{
  return !result.ok && result.has_answered() && result.stage == probe::k_stage_kernel
         && (result.code == probe::k_jit_not_found || result.code == probe::k_jit_disabled);
}

ProbeReport ProbeReport::parse(const Strings& records)
{
  ProbeReport report;
  for (const std::string& record : records) {
    const Fields field(record);
    const std::string kind = field.text(0);
    ProbeResult result{.stage = field.text(1), .device = field.number(2)};
    if (kind == probe::k_pass) {
      result.ok = true;
      result.milliseconds = field.number(3);
      result.detail = field.text(4);
      report.results.push_back(result);
    } else if (kind == probe::k_fail) {
      result.code = field.number(3);
      result.call = field.text(4);
      result.detail = field.text(5);
      report.results.push_back(result);
    } else if (kind == k_crash || kind == k_timeout) {
      result.end = kind == k_crash ? ProbeResult::End::crashed : ProbeResult::End::timed_out;
      result.detail = field.text(3);
      report.results.push_back(result);
    } else if (kind == probe::k_driver) {
      const int number = field.number(1);
      report.ceiling = number > 0 ? Version{number / 1000, number % 1000 / 10} : Version();
      report.driver_path = field.text(2);
    } else if (kind == probe::k_device) {
      report.devices.push_back(
          {field.number(1), field.text(2), field.number(3), static_cast<uint64_t>(field.wide(4))});
    } else if (kind == probe::k_mapped) {
      append_unique(report.mapped, field.text(1));
    } else if (kind == probe::k_node) {
      append_unique(report.nodes, field.text(1));
    } else if (kind == probe::k_gpu) {
      report.uses.push_back({field.number(1), field.text(2), field.number(3), {}});
    } else if (kind == probe::k_unlisted && !report.uses.empty()) {
      report.uses.back().lists_processes = false;
    } else if (kind == probe::k_process && !report.uses.empty()) {
      report.uses.back().processes[field.number(2)] = field.wide(3);
    }
  }
  return report;
}

bool ProbeReport::has_computed() const
{
  return std::ranges::any_of(results, [](const ProbeResult& result) {
    return result.ok && (result.stage == probe::k_stage_kernel || result.tests_library());
  });
}

bool ProbeReport::passed() const
{
  return has_computed() && std::ranges::all_of(results, [](const ProbeResult& result) {
           return result.ok || is_busy(result)
                  || (lacks_jit(result) && result.code == probe::k_jit_disabled);
         });
}

Strings run_probe(Host& host, const ProbeRequest& request)
{
  Strings records;
  Fields stage(sformat("{}\t{}\t-1", probe::k_begin, probe::k_stage_load));
  bool is_done = false;
  Child child{.program = helper_path(host, "cuenv-probe"),
              .arguments = {"cuenv-probe"},
              .environment = request.environment,
              .patience_seconds = request.timeout_seconds};
  append(child.arguments, request.options);
  if (!request.cublas.empty()) {
    append(child.arguments, {probe::k_option_cublas, request.cublas});
  }
  if (!request.cudnn.empty()) {
    append(child.arguments, {probe::k_option_cudnn, request.cudnn});
  }
  child.on_report = [&](std::string_view record) {
    const Fields field(record);
    is_done = field.text(0) == probe::k_done;
    if (field.text(0) != probe::k_begin) {
      records.emplace_back(record);
      return;
    }
    stage = field;
    if (request.on_stage) {
      request.on_stage(field.text(1), field.text(2));
    }
  };
  const Exit exit = run_child(child);
  if (!is_done) {
    const std::string last_words = replace_all(exit.last_line(), "\t", " ");
    records.push_back(sformat(
        "{}\t{}\t{}\t{}{}", exit.timed_out ? k_timeout : k_crash, stage.text(1), stage.text(2),
        exit.timed_out ? sformat("timed out after {} s", request.timeout_seconds) : exit.describe(),
        last_words.empty() ? "" : "; its last words: " + last_words));
  }
  return records;
}

std::string helper_path(Host& host, std::string_view name)
{
  const std::string directory = dir_name(own_executable());
  const std::string installed = sformat("{}/libexec/cuenv/{}", dir_name(directory), name);
  for (const std::string& path : {path_join(directory, name), installed}) {
    if (host.is_file(path)) {
      return path;
    }
  }
  throw failure(sformat("{} is missing: it is neither at {} nor beside cuenv", name, installed),
                "install cuenv again; to move it, move its whole directory tree");
}

} // namespace cuenv
