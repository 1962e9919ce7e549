import resource


def test_more_objects_can_be_written_than_files_can_be_open(story):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        written = [story.repo.write("blob", b"%d" % number) for number in range(300)]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert story.git("cat-file", "blob", written[-1]) == "299"
