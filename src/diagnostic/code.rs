//! Every diagnostic code, with its default severity and meaning.

use serde::{Deserialize, Serialize};

/// How much a diagnostic matters. Only errors fail a command, unless it is strict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Something cannot be read or done as meant.
    Error,
    /// Something is probably not what its author wanted.
    Warning,
    /// Worth knowing.
    Note,
}

impl Severity {
    pub(crate) fn fails(self, strict: bool) -> bool {
        self == Severity::Error || (strict && self == Severity::Warning)
    }

    /// The lower-case word that outputs use.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        }
    }
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident $meaning:literal)*) => {
        /// The kind of a diagnostic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Code { $(#[doc = $meaning] #[serde(rename = $name)] $variant),* }

        impl Code {
            /// Every code.
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            /// The name that outputs and `rules` use.
            pub fn name(self) -> &'static str { match self { $(Code::$variant => $name),* } }

            /// The severity when no rule sets another.
            pub fn severity(self) -> Severity { match self { $(Code::$variant => Severity::$severity),* } }

            /// One sentence on what the code means.
            pub fn meaning(self) -> &'static str { match self { $(Code::$variant => $meaning),* } }
        }
    };
}

codes! {
    InvalidYaml "invalid-yaml" Error "The YAML does not parse, or has a key twice."
    InvalidField "invalid-field" Error "A value has the wrong type or is out of range."
    InvalidId "invalid-id" Error "A name cannot be an id, or two things share one."
    InvalidTemplate "invalid-template" Error "A template does not parse or fails to render."
    InvalidCondition "invalid-condition" Error "A condition is malformed or unknown."
    InvalidCollaboration "invalid-collaboration" Error "A collaboration graph has an unknown name, no start or no end."
    MissingFile "missing-file" Error "A named file does not exist."
    MissingSkill "missing-skill" Error "A listed skill does not exist."
    MissingFunction "missing-function" Error "A named function does not exist, or the agent lacks it."
    RequiresCycle "requires-cycle" Error "Functions require each other."
    TooDeep "too-deep" Error "Subagents nest more than three levels."
    OutsideRoot "outside-root" Error "A path or symlink leads outside the root."
    NotText "not-text" Error "A file is neither UTF-8 nor UTF-16 with a BOM, or is not a regular file."
    TooLarge "too-large" Error "A size or nesting limit is exceeded."
    OutputConflict "output-conflict" Error "A file that rolebox does not own is where an output belongs."
    OverBudget "over-budget" Error "A prompt or request has more tokens than its budget."
    MemoryMarkers "memory-markers" Error "The markers in `MEMORY.md` do not pair up, or enclose a merge conflict."
    MemoryDamaged "memory-damaged" Error "`memory.db` cannot be read."
    NothingToBuild "nothing-to-build" Error "The root has no role and no workspace."
    UnknownId "unknown-id" Error "The command names something that does not exist."
    Integrity "integrity" Error "A role's files differ from what its registry or the lock file says."
    Git "git-error" Error "git is missing or refused, or the root is not in a repository."
    Io "io-error" Error "The system refused a read or a write."
    UnknownField "unknown-field" Warning "A key is not one that rolebox reads."
    MissingField "missing-field" Warning "A name, description or prompt is absent."
    MissingReference "missing-reference" Warning "A declared reference does not exist, and is skipped."
    MissingTarget "missing-target" Warning "A function to turn on or off is not one of the agent's."
    LooseFrontmatter "loose-frontmatter" Warning "A value is not valid YAML, and was taken as text."
    CutByComment "cut-by-comment" Warning "YAML ends a value at ` #`, and text is lost."
    ShadowedField "shadowed-field" Warning "A subagent's folder overrides the prompt of its list entry."
    EnvNotAllowed "env-not-allowed" Warning "An `{env:NAME}` stays as typed."
    SymlinkLoop "symlink-loop" Warning "A symlink leads back to itself or to a folder above it."
    MemoryTruncated "memory-truncated" Warning "A memory file is longer than its cap, and its end is cut."
    TargetLoss "target-loss" Warning "A client cannot express something. If that is a denial, this is an error."
    Notice "notice" Note "Something that the command did or left out, and that is no fault."
    StrayRole "stray-role" Warning "A `role.yaml` is where no role or subagent is sought."
    Misnamed "misnamed" Warning "A file or folder is passed over because its name or place is slightly off."
    UnusedSkill "unused-skill" Warning "No agent lists this skill."
    UnusedFunction "unused-function" Warning "No agent lists this function."
    BrokenLink "broken-link" Warning "A relative Markdown link leads to no file."
    HiddenReference "hidden-reference" Warning "A subagent's text names an ancestor's reference that it cannot see."
    GateNeverOpens "gate-never-opens" Warning "A gate contradicts itself, or needs an artifact that nothing can produce first."
    NeverCompletes "never-completes" Warning "A `continue_until` can never hold."
    TransitionLoop "transition-loop" Warning "Transitions restart each other with no new event."
    VacuousCondition "vacuous-condition" Warning "`evidence_met` is used where no evidence is required."
    LockedTransition "locked-transition" Warning "A transition tries to turn a locked function off."
    UnproducedArtifact "unproduced-artifact" Warning "No function of the role produces an artifact that one uses."
    UnusedParam "unused-param" Warning "No text of a function uses one of its parameters."
}
