//! Spellings, factors and refusals, against values from the definitions of the units.

use super::*;

#[test]
fn equal_units_give_the_identity_in_any_spelling() {
    let families = [
        "W/m^2|W m-2|W.m-2|W m**-2|W/m2|W/m²|W·m⁻²|W*m^(-2)|W m(-2)| watts / metre ^ 2 |kg s-3",
        "kg m-2 s-1|kg/m2/s|kg/(m^2 s)|kg.m-2.s-1|kg (m2 s)-1|Pa s/m",
        "J/(kg K)|J/kg/K|J kg-1 degC-1|m2 s-2 K-1|1e-3 kJ/(kg °C)",
        "1/s|s-1|/s|s^−1|Hz",
        "rad/s|s-1",
        "1|kg/kg|dimensionless|100 %|1.0",
        "1e-3|g/kg|psu|0.001|10^-3|10⁻³|10**-3|1.E-3|‰",
        "1e3|10³|km/m",
        "degC|°C|degree_Celsius|(celsius)|degC^1",
        "degC/m|K/m|mK/mm",
        "hPa|mbar|millibars|100 Pa|100Pa",
        "\u{b5}m|\u{3bc}m|um|micron|micrometres",
        "deg2|degrees^2|3600 arcmin2",
        "m/yr|m year-1|1000 mm/yr",
    ];
    for family in families {
        for (from, to) in family.split('|').flat_map(|a| family.split('|').map(move |b| (a, b))) {
            assert_eq!(convert_units(from, to), Ok(Affine::IDENTITY), "{from} to {to}");
        }
    }
}

/// The answers follow from the units' definitions. A quotient of two floats that are whole
/// numbers is correctly rounded, and so is a literal.
#[test]
fn factors_are_correctly_rounded() {
    let table = [
        ("degC", "K", 1.0, 273.15),
        ("K", "degC", 1.0, -273.15),
        ("degC", "degF", 1.8, 32.0),
        ("degF", "degC", 5.0 / 9.0, -160.0 / 9.0),
        ("degF", "K", 5.0 / 9.0, 45967.0 / 180.0),
        ("degF", "degR", 1.0, 459.67),
        ("degC", "mK", 1000.0, 273150.0),
        ("0.1 degC", "K", 0.1, 273.15),
        ("degF/ft", "K/m", 6250.0 / 3429.0, 0.0),
        ("degC2", "K2", 1.0, 0.0),
        ("mm/day", "m/s", 1.0 / 86_400_000.0, 0.0),
        ("km/h", "m s-1", 5.0 / 18.0, 0.0),
        ("knot", "m/s", 463.0 / 900.0, 0.0),
        ("m/common_year", "m/s", 1.0 / 31_536_000.0, 0.0),
        ("dm2", "m2", 0.01, 0.0),
        ("g/cm3", "kg m-3", 1000.0, 0.0),
        ("dbar", "Pa", 1e4, 0.0),
        ("Torr", "Pa", 101_325.0 / 760.0, 0.0),
        ("psi", "Pa", 44_482_216_152_605.0 / 6_451_600_000.0, 0.0),
        ("dyn/cm2", "Pa", 0.1, 0.0),
        ("cP", "Pa s", 1e-3, 0.0),
        ("cSt", "m2/s", 1e-6, 0.0),
        ("erg", "J", 1e-7, 0.0),
        ("kWh", "MJ", 3.6, 0.0),
        ("kcal/mol", "J/mol", 4184.0, 0.0),
        ("2eV", "J", 3.204353268e-19, 0.0),
        ("G", "T", 1e-4, 0.0),
        ("mC", "A s", 1e-3, 0.0),
        ("sverdrup", "m3/s", 1e6, 0.0),
        ("Gt", "Pg", 1.0, 0.0),
        ("%", "1", 0.01, 0.0),
        ("psu", "kg/kg", 1e-3, 0.0),
        ("deg", "rad", 0.017453292519943295, 0.0),
        ("rad", "deg", 57.29577951308232, 0.0),
        ("rpm", "rad/s", 0.10471975511965978, 0.0),
        ("deg/K", "rad/K", 0.017453292519943295, 0.0),
        ("Ym6", "ym6", 1e288, 0.0),
    ];
    for (from, to, scale, offset) in table {
        assert_eq!(convert_units(from, to), Ok(Affine { scale, offset }), "{from} to {to}");
    }
}

#[test]
fn every_listed_name_reaches_the_library() {
    let metric = METRIC.iter().flat_map(|&(symbols, names)| [symbols, names]);
    let lists = metric.chain(OTHERS.iter().map(|&(spellings, _)| spellings));
    for name in lists.flat_map(str::split_whitespace) {
        let thrice = convert_units(&format!("3 {name}"), name);
        assert_eq!(thrice, Ok(Affine { scale: 3.0, offset: 0.0 }), "{name}");
    }
    let powers = [24, 21, 18, 15, 12, 9, 6, 3, 2, 1, -1, -2, -3, -6, -9, -12, -15, -18, -21, -24];
    for (symbol, power) in "Y Z E P T G M k h da d c m u n p f a z y".split(' ').zip(powers) {
        let same = convert_units(&format!("{symbol}m"), &format!("1e{power} m"));
        assert_eq!(same, Ok(Affine::IDENTITY), "{symbol}");
    }
}

#[test]
fn a_doubtful_spelling_says_how_to_write_it() {
    let long = "m ".repeat(500_000);
    let table = [
        ("W/m K", "J/(kg K)"),
        ("J/kg K", "J/(kg K)"),
        ("J/kg*K", "J/(kg K)"),
        ("kg/m2.s", "J/(kg K)"),
        ("deg K", "write degC"),
        ("degrees Celsius", "write degC"),
        ("W/(m ° C)", "write degC"),
        ("W m-1 deg C-1", "write degC"),
        ("pa", "case matters"),
        ("Nm", "needs a space"),
        ("N-m", "needs a space"),
        ("pi", "not a known unit"),
        ("USD", "not a known unit"),
        ("Sv", "sverdrup or sievert"),
        ("m/a", "write year"),
        ("m^1/2", "whole number"),
        ("m^0.5", "whole number"),
        ("m^(1/2)", "whole number"),
        ("m2.5", "whole number"),
        ("m 2", "touches its unit"),
        ("m -2", "expected a unit"),
        ("10-3", "10^-3"),
        ("", "write \"1\""),
        ("m/", "missing at the end"),
        ("()", "expected a unit"),
        ("(m", "has no \")\""),
        ("m)", "has no \"(\""),
        ("0 m", "between 1e-30 and 1e30"),
        ("1e999999999", "between 1e-30 and 1e30"),
        ("m^99999999999", "from 1 to 24"),
        ("((m9)9)9", "at most 24"),
        ("m20 s-20", "at most 24"),
        ("(((((m)))))", "at most 4 deep"),
        (&long, "at most 100 characters"),
    ];
    for (text, advice) in table {
        let message = check_units(text).expect_err(text).to_string();
        assert!(message.contains(advice) && message.len() < 300, "{message}");
    }
}

#[test]
fn a_refused_conversion_says_why() {
    let table = [
        ("N", "Pa", "kilogram meter / second^2 and the second kilogram meter^-1 second^-2"),
        ("%", "m", "a pure number and the second meter"),
        ("C", "K", "write degC"),
        ("degC", "F", "write degC or degF"),
        ("m/yr", "m/s", "common_year"),
        ("degC", "K m/m", "difference of temperatures"),
        ("rad/s", "Hz", "2π"),
        ("rpm", "1/s", "2π"),
        ("1", "psu", "write psu or kg/kg"),
        ("Ym24", "ym24", "does not fit"),
        ("ym24", "Ym24", "does not fit"),
    ];
    for (from, to, reason) in table {
        let message = convert_units(from, to).expect_err(from).to_string();
        assert!(message.contains(reason), "{message}");
    }
}
