//! The command line: flags resolved to settings, and a file per command.
