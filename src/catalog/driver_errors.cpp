#include "catalog/driver_errors.hpp"

#include "catalog/files.hpp"

namespace cuenv {
namespace {

DriverError read_driver_error(const Value& row)
{
  return {static_cast<int>(parse_integer(row["status"].text).value()),
          row["name"].text,
          code_named(row["code"].text).value(),
          row["cause"].text,
          row["administrator"].text,
          row["needs"].text,
          row["fix"].text,
          row["remark"].text};
}

} // namespace

const DriverError* driver_error(int status)
{
  static const std::vector<DriverError> errors =
      mapped(catalog_file("driver_errors")["error"].items, read_driver_error);
  return find_by(errors, &DriverError::status, status);
}

} // namespace cuenv
