/* This build's version, such as 0.2.0+g1a2b3c4. cmake/version.cmake defines it. */
#pragma once

extern const char LIFEBOAT_VERSION[];
