// predict PROGRAM [CALLER NAME FLAGS]...
//
// What the loader's model expects when PROGRAM starts and then, in turn, the loaded library CALLER
// ("" for the program) opens NAME. FLAGS holds n for RTLD_NOW and g for RTLD_GLOBAL. The variables
// to model are given with the prefix MODEL_, so that they do not act on this program.

#include "elf/loader.hpp"
#include "plan/guard.hpp"
#include "util/value.hpp"

#include <cstdio>

int main(int argc, char** argv)
{
  using namespace cuenv;
  Host host = Host::of_this_process();
  Environment environment = host.environment();
  for (const std::string name : {"LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT", "CUENV_GUARD_VIEW"}) {
    environment.set(name, environment.get("MODEL_" + name));
  }
  Process process(host, argv[1], environment, loader_options_in(host, environment));
  const auto is_alive = [&] {
    return process.loads().back().ok && process.loads().back().unresolved.empty();
  };
  for (int at = 2; at + 2 < argc && is_alive(); at += 3) {
    const Index caller = process.find(argv[at]);
    process.dlopen(argv[at + 1], caller == k_no_index ? 0 : caller,
                   {has(argv[at + 2], "n"), has(argv[at + 2], "g")});
  }
  Strings files;
  for (const Object& object : process.objects()) {
    files.push_back(object.real_path);
  }
  Strings missing;
  for (const Request& request : process.requests()) {
    if (request.object == k_no_index && request.via != Via::preload) {
      missing.push_back(request.name);
    }
  }
  fputs(to_json(Value::table().set("ok", is_alive()).set("files", files).set("missing", missing))
            .c_str(),
        stdout);
}
