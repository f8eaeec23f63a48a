/* Gathers the subject's static data on pages of their own, for statics.c. */
SECTIONS {
  .subject_data : ALIGN(65536) {
    xl_statics_start = .;
    *(@WATCHED_SECTIONS@)
    . = ALIGN(65536);
    xl_statics_end = .;
  }
} INSERT AFTER .data;
