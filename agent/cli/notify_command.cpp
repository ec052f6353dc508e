#include "commands.hpp"

namespace botguard::cli {

void notify_test(const Options& /*options*/) { throw Failure{Exit::failed, "this build lacks it"}; }

}  // namespace botguard::cli
