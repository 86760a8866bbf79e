//! Wires coding agents to the gate, unwires them and checks the result.
