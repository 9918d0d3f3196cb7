"""`python -m docs.generate` brings the generated files up to date."""

from .outputs import ROOT, contents, extra, stale

files = contents()
for name in stale(files):
    (ROOT / name).parent.mkdir(exist_ok=True)
    (ROOT / name).write_bytes(files[name].encode())
    print(f"wrote {name}")
for name in extra(files):
    (ROOT / name).unlink()
    print(f"removed {name}")
