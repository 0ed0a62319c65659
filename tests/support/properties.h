#pragma once

#include <gtest/gtest.h>  // RapidCheck's adapter needs it first.
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>
