// Preloaded into an allocator, in place of any real resolver. The file $SCRIPTED_DNS/NAME holds a delay in
// milliseconds and then the name's addresses. With no address, DNS is down. With no file, the name is
// unknown.
#include <dlfcn.h>
#include <netdb.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** found) {
  static const auto kReal = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  const addrinfo numeric{.ai_flags = AI_NUMERICHOST, .ai_socktype = hints->ai_socktype};
  if (kReal(name, service, &numeric, found) == 0) return 0;

  std::ifstream script(std::string(secure_getenv("SCRIPTED_DNS")) + '/' + name);
  int delay_ms = 0;
  if (!(script >> delay_ms)) return EAI_NONAME;
  std::this_thread::sleep_for(std::chrono::milliseconds(delay_ms));
  addrinfo** last = found;
  for (std::string address; script >> address && kReal(address.c_str(), service, &numeric, last) == 0;)
    last = &(*last)->ai_next;
  return last == found ? EAI_AGAIN : 0;
}
