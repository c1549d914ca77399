from rerunner.common.files import replace_file


def test_a_symlink_is_replaced_and_its_target_left_alone(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("kept")
    link.symlink_to(target)
    replace_file(link, b"new")
    assert (target.read_text(), link.read_text(), link.is_symlink()) == ("kept", "new", False)
    assert sorted(tmp_path.iterdir()) == [link, target]
