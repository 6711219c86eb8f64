/* The whole NumKong interface. What numkong-jit adds to it is in numkong/jit.h. */
#ifndef NUMKONG_NUMKONG_H
#define NUMKONG_NUMKONG_H

#include "numkong/attention.h"
#include "numkong/capabilities.h"
#include "numkong/dots.h"
#include "numkong/memory.h"
#include "numkong/sets.h"
#include "numkong/spatials.h"
#include "numkong/types.h"

#endif
