// A program that knows nothing of quoin, and loads plugin.cpp's libraries.
//
//   host CPU_PLUGIN      prints its count of threads while the plugin works, and after it is closed
//   host PLUGIN PLUGIN   hands one's tensor to the other
#include <dlfcn.h>

#include <filesystem>
#include <iostream>

namespace {

template <class Function>
Function* find(void* library, const char* name) {
  if (library == nullptr) std::abort();
  return reinterpret_cast<Function*>(dlsym(library, name));
}

long threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"),
                       std::filesystem::directory_iterator());
}

}  // namespace

int main(int count, char** arguments) {
  void* const first = dlopen(arguments[1], RTLD_NOW);
  if (count == 3) {
    void* const twos = find<void*()>(first, "make_twos")();
    return find<float(void*)>(dlopen(arguments[2], RTLD_NOW), "norm_plus_ones")(twos) == 6 ? 0 : 1;
  }
  if (find<float()>(first, "norm_of_many_ones")() != 2048) return 1;
  std::cout << threads() << ' ';
  dlclose(first);
  // A thread that has been joined may stay listed for a moment.
  for (int look = 0; look < 100000 && threads() > 1;) ++look;
  std::cout << threads() << '\n';
}
