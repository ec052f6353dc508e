botguard_test(gate SOURCES gate_test.cpp USES gate)
