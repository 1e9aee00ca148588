//! What the parts of the library are declared with.

use cel::ExecutionError;

pub type Outcome<T> = Result<T, ExecutionError>;

/// Declares a closure as a function, or with `member` as a method of its first argument.
macro_rules! functions {
    ($env:ident: $($add:ident $name:literal ($($arg:ident: $kind:ty),*) -> $result:ty = $body:expr;)*) => {$({
        fn call($($arg: &$kind),*) -> Outcome<$result> {
            Ok($body.into())
        }
        cel::$add!($env, fn call: ($($kind),*) -> Result<$result>, name = $name, id = concat!($name, $(stringify!($kind)),*))?;
    })*};
}
pub(super) use functions;

/// Upstream's text for these is not known, so the selector counts as not evaluated.
pub fn invalid(function: &str, text: &str) -> ExecutionError {
    ExecutionError::function_error(function, format!("cannot take {text:?}"))
}
