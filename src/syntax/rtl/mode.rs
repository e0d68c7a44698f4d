//! Machine modes.

use std::fmt;

use crate::text::InternedStr;

/// The class and size of an RTL value. It displays as GCC spells it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// No mode is printed.
    #[default]
    Void,
    /// An integer of this many bits, at most 128.
    Int(u32),
    /// `OI` or `XI`: an integer of more than 128 bits, which targets use to move several registers at once.
    WideInt(u32),
    Float(FloatMode),
    /// A pair of values: `SC`, `CSI`.
    Complex(ScalarMode),
    /// `V4SI`. A scalable vector, `VNx4SI`, has a run-time multiple of `lane_count` lanes.
    Vector {
        lane_count: u32,
        element: ScalarMode,
        is_scalable: bool,
    },
    /// By name: `CC`, or a target's variant such as `CCZ`.
    ConditionCode(InternedStr),
    /// `BLK`: memory of any size.
    Block,
    /// Any other mode, by name: partial integers, fixed-point modes and a target's own.
    Other(InternedStr),
}

/// The mode of a vector's lane or of a complex value's part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarMode {
    Int(u32),
    Float(FloatMode),
}

/// `SD`, `DD` and `TD` are decimal. The target chooses the format of each mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
pub enum FloatMode {
    HF,
    BF,
    SF,
    DF,
    XF,
    TF,
    KF,
    IF,
    SD,
    DD,
    TD,
}

const INTEGER_MODES: [(&str, u32); 8] =
    [("BI", 1), ("QI", 8), ("HI", 16), ("SI", 32), ("DI", 64), ("TI", 128), ("OI", 256), ("XI", 512)];

impl FloatMode {
    /// `None` for `XF`, whose padding depends on the target.
    pub fn get_size_bits(self) -> Option<u32> {
        use FloatMode::*;
        match self {
            HF | BF => Some(16),
            SF | SD => Some(32),
            DF | DD => Some(64),
            TF | KF | IF | TD => Some(128),
            XF => None,
        }
    }
}

impl ScalarMode {
    fn from_name(name: &str) -> Option<ScalarMode> {
        let integer = INTEGER_MODES.iter().find(|(known, _)| *known == name).map(|&(_, bits)| ScalarMode::Int(bits));
        integer.or_else(|| name.parse().ok().map(ScalarMode::Float))
    }

    pub fn get_size_bits(self) -> Option<u32> {
        match self {
            ScalarMode::Int(bits) => Some(bits),
            ScalarMode::Float(mode) => mode.get_size_bits(),
        }
    }
}

impl From<ScalarMode> for Mode {
    fn from(scalar: ScalarMode) -> Mode {
        match scalar {
            ScalarMode::Int(bits @ ..=128) => Mode::Int(bits),
            ScalarMode::Int(bits) => Mode::WideInt(bits),
            ScalarMode::Float(mode) => Mode::Float(mode),
        }
    }
}

impl Mode {
    pub const QI: Mode = Mode::Int(8);
    pub const HI: Mode = Mode::Int(16);
    pub const SI: Mode = Mode::Int(32);
    pub const DI: Mode = Mode::Int(64);
    pub const SF: Mode = Mode::Float(FloatMode::SF);
    pub const DF: Mode = Mode::Float(FloatMode::DF);

    pub fn from_name(name: &str) -> Mode {
        match name {
            "" | "VOID" => Mode::Void,
            "BLK" => Mode::Block,
            // GCC requires this prefix of every condition-code mode.
            _ if name.starts_with("CC") => Mode::ConditionCode(name.into()),
            _ => ScalarMode::from_name(name)
                .map(Mode::from)
                .or_else(|| parse_vector(name))
                .or_else(|| parse_complex_part(name).map(Mode::Complex))
                .unwrap_or_else(|| Mode::Other(name.into())),
        }
    }

    pub fn int_bits(&self) -> Option<u32> {
        match self {
            Mode::Int(bits) => Some(*bits),
            _ => None,
        }
    }

    /// The size of an integer, `SF` or `DF` value: the modes that fit one `u128` and have no padding on any target.
    pub fn bits(&self) -> Option<u32> {
        match self {
            Mode::Int(_) | Mode::Float(FloatMode::SF | FloatMode::DF) => self.get_size_bits(),
            _ => None,
        }
    }

    /// The size of any mode whose size does not depend on the target.
    pub fn get_size_bits(&self) -> Option<u32> {
        match self {
            Mode::Int(bits) | Mode::WideInt(bits) => Some(*bits),
            Mode::Float(mode) => mode.get_size_bits(),
            Mode::Complex(part) => Some(2 * part.get_size_bits()?),
            // A target may pad the lanes of a predicate vector.
            Mode::Vector { lane_count, element, is_scalable: false } => {
                element.get_size_bits().filter(|&bits| bits > 1)?.checked_mul(*lane_count)
            }
            _ => None,
        }
    }

    /// For a tuple of vectors such as `V2x4SI`, their number and their mode.
    pub fn to_vector_tuple(&self) -> Option<(u32, Mode)> {
        let Mode::Other(name) = self else { return None };
        let (count, vector) = name.strip_prefix('V')?.split_once('x')?;
        Some((count.parse::<u8>().ok()?.into(), parse_vector(&format!("V{vector}"))?))
    }

    pub fn is_condition_code(&self) -> bool {
        matches!(self, Mode::ConditionCode(_))
    }
}

fn parse_vector(name: &str) -> Option<Mode> {
    let (lanes, element) = name.strip_prefix('V')?.split_at_checked(name.len().checked_sub(3)?)?;
    let (lane_count, element) = (lanes.trim_prefix("Nx").parse().ok()?, ScalarMode::from_name(element)?);
    Some(Mode::Vector { lane_count, element, is_scalable: lanes.starts_with("Nx") })
}

/// `CSI` is a pair of `SI`, and `SC` a pair of `SF`.
fn parse_complex_part(name: &str) -> Option<ScalarMode> {
    let integer = name.strip_prefix('C').and_then(ScalarMode::from_name);
    let integer = integer.filter(|part| matches!(part, ScalarMode::Int(_)));
    integer.or_else(|| format!("{}F", name.strip_suffix('C')?).parse().ok().map(ScalarMode::Float))
}

impl fmt::Display for ScalarMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ScalarMode::Float(mode) => f.write_str(mode.into()),
            ScalarMode::Int(bits) => match INTEGER_MODES.iter().find(|(_, known)| known == bits) {
                Some((name, _)) => f.write_str(name),
                None => write!(f, "{bits}-bit"),
            },
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Mode::Void => f.write_str("VOID"),
            Mode::Block => f.write_str("BLK"),
            Mode::Int(bits) | Mode::WideInt(bits) => ScalarMode::Int(*bits).fmt(f),
            Mode::Float(mode) => f.write_str(mode.into()),
            Mode::Complex(ScalarMode::Float(part)) => write!(f, "{}C", &<&str>::from(part)[..1]),
            Mode::Complex(part) => write!(f, "C{part}"),
            Mode::Vector { lane_count, element, is_scalable } => {
                write!(f, "V{}{lane_count}{element}", if *is_scalable { "Nx" } else { "" })
            }
            Mode::ConditionCode(name) | Mode::Other(name) => f.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Mode;

    #[test]
    fn mode_names_round_trip_and_give_their_sizes() {
        let sized = [("QI", 8), ("OI", 256), ("HF", 16), ("TD", 128), ("DC", 128), ("CHI", 32), ("V16QI", 128)];
        let target_dependent = ["XF", "XC", "VNx4SI", "V16BI", "CCZ", "BLK", "PSI", "RVVM1SI", "V2x4SI", "V", "C"];
        let cases = sized.map(|(name, bits)| (name, Some(bits))).into_iter();
        for (name, bits) in cases.chain(target_dependent.map(|name| (name, None))) {
            let mode = Mode::from_name(name);
            assert_eq!((mode.to_string().as_str(), mode.get_size_bits()), (name, bits));
        }
    }
}
