// What a program learns from the machine that it runs on.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "common/base/time.h"

namespace idlease {

BootTime ReadBootClock();
WallTime ReadWallClock();
Now ReadClocks();

std::string HostName();

// Bytes that nobody can guess. They come straight from the kernel, which reseeds in a cloned virtual machine.
void FillRandomly(std::span<char> bytes);
// 256 random bits, in hexadecimal.
std::string RandomSecret();
std::uint64_t RandomSeed();

// Raises the limit on open files as far as allowed, and returns how many connections then fit.
std::size_t RaiseConnectionLimit();

}  // namespace idlease
