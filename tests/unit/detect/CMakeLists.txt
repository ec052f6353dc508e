file(GLOB sources CONFIGURE_DEPENDS *.cpp)
botguard_test(detect SOURCES ${sources} USES detect config LIBRARIES rapidcheck)
