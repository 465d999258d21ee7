// Chooses by the twin that is being built.

#ifdef NEW
#define EITHER(old, new) new
#else
#define EITHER(old, new) old
#endif
