// Reports the parameters that it reads in each step, and checks the texts that it is given.

#include "check.h"

int main(void) {
    seamline_block block;
    const char *first, *word, *again;
    double rate;

    seamline_exit_on_error(1);
    seamline_join(&block);
    seamline_param_text(block, "word", &first);
    for (seamline_step step = {0}; seamline_next_window(block, &step);) {
        seamline_param_f64(block, "rate", &rate);
        seamline_param_text(block, "word", &word);
        seamline_param_text(block, "word", &again);
        // A text outlasts a change, and reading it again takes no more memory.
        CHECK(same(first, "ab") && word == again && (word == first) == same(word, "ab"));
        seamline_report(block, "seen", rate + strlen(word));
        printf("window %d has %d\n", (int)step.window, (int)(rate + strlen(word)));
    }
    return seamline_finish(block);
}
