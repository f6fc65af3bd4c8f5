//! Sets the linker's flags for a Node addon.

fn main() {
    // With mingw this would ask for a libnode.dll, which Node has not. The addon finds its functions as it loads.
    if std::env::var("CARGO_CFG_WINDOWS").is_err() {
        napi_build::setup();
    }
}
