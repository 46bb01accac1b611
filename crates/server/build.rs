fn main() {
    // Only a release embeds the console. A debug build reads it from the checkout.
    let is_release = std::env::var("PROFILE").is_ok_and(|profile| profile == "release");
    let watched = if is_release {
        "../../console"
    } else {
        "build.rs"
    };
    println!("cargo::rerun-if-changed={watched}");
}
