# Lists this Rust where `cargo +VERSION` looks.
mkdir -p ~/.toolchains/rust ~/.cargo/bin
ln -sfn "$prefix" ~/".toolchains/rust/$version"
