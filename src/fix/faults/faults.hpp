#pragma once

#include "fix/findings.hpp"
#include "fix/toolchain_fixes.hpp"

// The fix for each kind of fault by itself. Each takes a detail from finding/details.hpp.

namespace cuenv {

Fix fix_for(const FixContext& context, const MissingLibrary& fault);
Fix fix_for(const FixContext& context, const WrongLibrary& fault);
Fix fix_for(const FixContext& context, const ForeignLibrary& fault);
Fix fix_for(const FixContext& context, const MissingSymbols& fault);
Fix fix_for(const FixContext& context, const PackageFault& fault);
Fix fix_for(const FixContext& context, const FailedImport& fault);
Fix fix_for(const FixContext& context, const OverwrittenFile& fault);
Fix fix_for(const FixContext& context, const LockFault& fault);
Fix fix_for(const FixContext& context, const CompilerFault& fault);
Fix fix_for(const FixContext& context, const MissingXlaTool& fault);
Fix fix_for(const FixContext& context, const MissingPackageTool& fault);
Fix fix_for(const FixContext& context, const DriverFault& fault);
Fix fix_for(const FixContext& context, const GpuFault& fault);
Fix fix_for(const FixContext& context, const LaunchFault& fault);
// For any fault whose cause is that a package lacks wheels which it requires.
Fix by_installing_absent_wheels(const FixContext& context, const std::string& package);

// What one of those files knows and another needs.

// The requirement that brings an absent module, if the project's files, an installed package's
// metadata or the catalog names one. No name is guessed from an import.
std::string requirement_with(const FixContext& context, const std::string& module);
// Keeps a file from being loaded the way it is.
Fix by_avoiding(const FixContext& context, LoadedFile file);
// For a library of other software than CUDA that is nowhere. `package` needs it, and may be empty.
Fix by_getting_software(const FixContext& context, const std::string& package,
                        const std::string& library);
// For the libstdc++ at this path, which is too old.
Fix by_updating_libstdcxx(const FixContext& context, const std::string& real_path);
// A newer driver. One that is unknown stands for any.
Fix by_upgrading_driver(const Version& driver);
// What the catalog advises for a status of the driver's.
Fix by_answering_status(int status);

} // namespace cuenv
