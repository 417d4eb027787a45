//! Failures that may pass by themselves, as against those that last until somebody acts.

use crate::pattern::{Pattern, pattern};
use crate::{Category, Diagnosis, Error};

impl Diagnosis {
    /// The root error, if waiting may cure it: a dropped connection, a busy server or a held lock.
    ///
    /// A category can't say this. `Network` also holds a refused connection, a port in use, a 404
    /// and a bad certificate, none of which goes away, and a held lock has no category of its own.
    pub fn transient(&self) -> Option<&Error> {
        self.errors.first().filter(|root| root.is_transient())
    }
}

impl Error {
    fn is_transient(&self) -> bool {
        use Category::{Auth, Compile, Disk, Lint, Permission, Syntax};
        let passes = pattern!(concat!(
            r"(?i)temporary failure|temporarily unavailable|could(n't| not) resolve host|eai_again",
            r"|connection (was )?(reset|aborted|timed out|closed)|econnreset|etimedout|socket hang up|remote ?disconnected",
            r"|(read|operation|request|handshake|connect) timed out|(read|connect)timeout|i/o timeout|handshake timeout",
            r"|network is unreachable|hung up unexpectedly|early eof|incompleteread|spurious network|transfer closed",
            r"|bad gateway|service unavailable|gateway time-?out|too many requests|rate limit",
            r"|\b(http|status|error|code)\b[a-z :]{0,8}(429|50[234])\b|try again later",
            r"|database (table )?is locked|text file busy|resource busy|\.lock'?: file exists|deadlock detected",
            r"|(could not|couldn't|cannot|unable to|failed to) (get|acquire|obtain|take) (\S+ ){0,3}lock",
            r"|lock (file )?is (already )?held|(held|locked) by (another|process)|waiting (for|to) (\S+ ){0,3}lock",
        ));
        let lasts =
            pattern!(r"(?i)connection refused|econnrefused|already in use|permission denied");
        // These quote the project's own words, which may be about anything.
        let quotes = matches!(self.category, Compile | Syntax | Lint)
            || pattern!(r"^(assert|(Assertion|Name|Attribute|Key|Type|Reference)Error)")
                .is_match(&self.message);
        // A package manager gives the reason below its headline. A traceback has source there.
        let said = if self.stack.is_empty() && self.test.is_none() { &self.detail } else { "" };
        let says = |pattern: &Pattern| pattern.is_match(&self.message) || pattern.is_match(said);
        !quotes
            && !matches!(self.category, Auth | Disk | Permission)
            && says(passes)
            && !says(lasts)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Options, diagnose};

    fn is_transient(log: &str) -> bool {
        let options = Options { failed: Some(true), ..Options::default() };
        diagnose(log.as_bytes(), &options).transient().is_some()
    }

    #[test]
    fn hiccups_and_held_locks_may_pass() {
        for log in [
            "curl: (56) Recv failure: Connection reset by peer",
            "curl: (22) The requested URL returned error: 503",
            "curl: (6) Could not resolve host: example.com",
            "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nsqlite3.OperationalError: database is locked",
            "fatal: Unable to create '/a/.git/index.lock': File exists.",
            "E: Could not get lock /var/lib/dpkg/lock-frontend. It is held by process 7 (apt)",
        ] {
            assert!(is_transient(log), "{log}");
        }
    }

    #[test]
    fn what_is_down_gone_or_only_quoted_does_not() {
        for log in [
            "curl: (7) Failed to connect to localhost port 80: Connection refused",
            "curl: (22) The requested URL returned error: 404",
            "Error: listen EADDRINUSE: address already in use :::8080",
            "E: Could not open lock file /var/lib/dpkg/lock - open (13: Permission denied)",
            "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nAssertionError: 'bad gateway' != 'ok'",
            "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    log('rate limit', 1 / 0)\nZeroDivisionError: division by zero",
        ] {
            assert!(!is_transient(log), "{log}");
        }
    }
}
