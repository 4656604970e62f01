mod blocklist;
mod change;
mod paths;
mod risky;
mod scanner;
mod secrets;
mod support;
