//! What a cycle means: verdicts, funnels, margins, fixes and agreement.
