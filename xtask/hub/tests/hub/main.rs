//! The program against a mock for the Hub that each test starts on a loopback port.

mod download;
mod mock;
mod publish;
