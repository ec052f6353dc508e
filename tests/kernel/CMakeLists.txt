botguard_skeleton(older)

botguard_test(kernel
  SOURCES attach_test.cpp host_test.cpp verdict_test.cpp
  USES enforce
  LIBRARIES older_skeleton
  LABEL kernel)
