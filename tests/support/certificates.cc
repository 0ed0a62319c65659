#include "tests/support/certificates.h"

namespace idlease::test {

Certificates::Certificates(Path directory) : directory_(std::move(directory)) {
  for (const char* authority : {"ca", "other-ca"})
    Make(authority, {"-addext", "basicConstraints=critical,CA:TRUE"});
}

void Certificates::Issue(const std::string& name, const std::string& authority, const std::string& subject,
                         const Words& launcher) const {
  Make(name,
       {"-CA", directory_ / (authority + ".pem"), "-CAkey", directory_ / (authority + ".key"), "-addext",
        "subjectAltName=" + subject},
       launcher);
}

void Certificates::Make(const std::string& name, const Words& options, const Words& launcher) const {
  MustExecute(launcher +
              Words{"openssl", "req", "-x509", "-config", "/dev/null", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", "/CN=" + name, "-keyout",
                    directory_ / (name + ".key"), "-out", directory_ / (name + ".pem")} +
              options);
}

}  // namespace idlease::test
