#include "catalog/driver_errors.hpp"

#include "catalog/files.hpp"

#include <algorithm>

namespace cuenv {
namespace {

std::vector<DriverError> read_driver_errors()
{
  const Value root = catalog_file("driver_errors");
  std::vector<DriverError> errors;
  for (const Value& row : root["error"].items) {
    errors.push_back({static_cast<int>(parse_integer(row["status"].text).value()), row["name"].text,
                      code_named(row["code"].text).value(), row["cause"].text,
                      row["administrator"].text, row["needs"].text, row["fix"].text,
                      row["remark"].text});
  }
  return errors;
}

} // namespace

const DriverError* driver_error(int status)
{
  static const std::vector<DriverError> errors = read_driver_errors();
  const auto found = std::ranges::find(errors, status, &DriverError::status);
  return found == errors.end() ? nullptr : &*found;
}

} // namespace cuenv
